/* Pools and jobs for tests. What can fail here reports through EXPECT, so any thread may call it.
 */
#ifndef TESTS_SUPPORT_POOLS_H
#define TESTS_SUPPORT_POOLS_H

#include <thrmgr.h>

#include "gate.h"

/* Time limits in milliseconds: one that is meant to run out, and one that outlasts the watchdog. */
enum { SHORT_MS = 10, LONG_MS = 3600 * 1000 };

threadpool_t *pool_new(int max_threads, int queue_max);
threadpool_t *pool_from(thrmgr_config_t config); /* fills in config.size */
thrmgr_stats_t stats_of(threadpool_t *pool);
int pool_count(void); /* in the global list */

/* Submits a job that must be accepted, waiting for room. */
void submit(threadpool_t *pool, thrmgr_job_t job);
void submit_times(threadpool_t *pool, thrmgr_job_t job, int times);
/* Submits with a time limit of 0, and returns the answer. */
int try_submit(threadpool_t *pool, thrmgr_job_t job);
/* Drains, which must succeed. */
void drain(threadpool_t *pool);
/* Returns once `count` more workers stand at the gate. */
void hold_workers(threadpool_t *pool, gate_t *gate, int count);

thrmgr_job_t job_of(thrmgr_fn run, void *arg);
thrmgr_job_t in_group(jobgroup_t *group, thrmgr_job_t job);
thrmgr_job_t in_bulk(thrmgr_job_t job);
void do_nothing(void *arg);

/* Counts the calls of run and of drop. */
typedef struct tally {
    counter_t ran, dropped;
} tally_t;

thrmgr_job_t tally_job(tally_t *tally);
#define assert_tally(tally, runs, drops)                         \
    do {                                                         \
        assert_int_equal(counter_get(&(tally)->ran), runs);      \
        assert_int_equal(counter_get(&(tally)->dropped), drops); \
    } while (0)

#endif
