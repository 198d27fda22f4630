/* An idle worker that cannot retire when its time is up still does so once it can. */
#include "support/support.h"

TEST(a_worker_kept_by_a_slow_stop_hook_retires_when_the_pool_grows) {
    gate_t stop_hook = {0};
    threadpool_t *pool = pool_from((thrmgr_config_t){.max_threads = 1,
                                                     .idle_timeout_ms = 1,
                                                     .on_thread_stop = gate_pass,
                                                     .context = &stop_hook});
    submit(pool, job_of(do_nothing, NULL));
    counter_wait(&stop_hook.arrived, 1);
    submit(pool, job_of(do_nothing, NULL));
    drain(pool);
    outlast_a_short_timeout();

    assert_int_equal(thrmgr_resize(pool, 0, 2), 0);
    gate_open(&stop_hook);
    WAIT_UNTIL(stats_of(pool).threads_live == 0);
    thrmgr_destroy(pool);
}

TEST(a_worker_kept_for_a_queued_job_retires_when_that_is_dropped) {
    threadpool_t *pool = pool_from((thrmgr_config_t){.max_threads = 1, .idle_timeout_ms = 1});
    jobgroup_t *group = thrmgr_group_new();
    assert_int_equal(thrmgr_exclusive_begin(pool, THRMGR_FOREVER), 0);
    submit(pool, in_group(group, job_of(do_nothing, NULL)));
    outlast_a_short_timeout();

    thrmgr_group_terminate(group);
    assert_int_equal(thrmgr_exclusive_end(pool), 0);
    WAIT_UNTIL(stats_of(pool).threads_live == 0);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
