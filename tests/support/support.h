/* Everything a suite needs: CMocka, the library, and the helpers of this folder.
 *
 *     #include "support/support.h"
 *
 *     TEST(a_job_runs_once) {
 *         threadpool_t *pool = pool_new(1, 8);
 *         tally_t tally = {0};
 *         submit(pool, tally_job(&tally));
 *         thrmgr_destroy(pool);
 *         assert_tally(&tally, 1, 0);
 *     }
 *
 *     int main(int argc, char **argv) { return suite_main(argc, argv); }
 *
 * No helper has a time limit of its own: the watchdog ends a test that waits for ever. */
#ifndef TESTS_SUPPORT_SUPPORT_H
#define TESTS_SUPPORT_SUPPORT_H

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

#include <thrmgr.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "actor.h"
#include "calls.h"
#include "gate.h"
#include "logs.h"
#include "pools.h"
#include "strands.h"
#include "suite.h"
#include "system.h"

#ifdef __cplusplus
}
#endif

#endif
