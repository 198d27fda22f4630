/* On a busy machine a yield gives the CPU away for a whole time slice. In this program every one
 * does. */
#include <unistd.h>

#include "support/support.h"

enum { SLICE_US = 4000, JOBS = 2000 };

static counter_t yields;

int sched_yield(void) {
    counter_add(&yields, 1);
    return usleep(SLICE_US);
}

/* On one CPU, each side would otherwise yield to the other for every job. */
TEST(a_producer_and_its_worker_soon_stop_yielding) {
    pin_to_one_cpu();
    threadpool_t *pool = pool_new(1, 1);
    submit_times(pool, job_of(do_nothing, NULL), JOBS);
    drain(pool);
    assert_int_equal(stats_of(pool).completed, JOBS);
    assert_in_range(counter_get(&yields), 0, JOBS / 20);
    thrmgr_destroy(pool);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
