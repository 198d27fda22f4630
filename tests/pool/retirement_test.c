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

int main(int argc, char **argv) { return suite_main(argc, argv); }
