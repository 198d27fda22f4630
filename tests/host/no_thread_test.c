/* What happens when the system has no thread to give. */
#include "support/support.h"

static counter_t shortage;

int pthread_create(pthread_t *newthread, const pthread_attr_t *attr, void *(*start_routine)(void *),
                   void *arg) {
    __typeof__(pthread_create) *create = hidden_definition("pthread_create");
    return counter_get(&shortage) > 0 ? EAGAIN : create(newthread, attr, start_routine, arg);
}

static void begin_shortage(void) { counter_add(&shortage, 1); }

static void end_shortage(void) { counter_add(&shortage, -1); }

TEST(with_no_worker_alive_a_job_is_refused_and_never_runs) {
    threadpool_t *pool = thrmgr_new(2, 30, 2, counter_job);
    jobgroup_t *group = thrmgr_group_new();
    tally_t refused = {0};
    tally_t later = {0};
    const thrmgr_job_t jobs[] = {in_group(group, tally_job(&refused)),
                                 in_bulk(tally_job(&refused))};
    size_t accepted = 1;
    begin_shortage();
    capture_logs(THRMGR_LOG_DEBUG);
    assert_int_equal(thrmgr_submit(pool, &jobs[0], THRMGR_FOREVER), ENOMEM);
    assert_true(captured("thread"));
    assert_int_equal(thrmgr_submit(pool, &jobs[1], 0), ENOMEM);
    assert_int_equal(thrmgr_submit_batch(pool, jobs, 2, 0, &accepted), ENOMEM);
    assert_int_equal(accepted, 0);
    assert_int_equal(thrmgr_dispatch(pool, &refused.ran), 0);
    assert_int_equal(errno, ENOMEM);
    assert_int_equal(thrmgr_group_wait(group, 0), 0);
    assert_int_equal(thrmgr_drain(pool, 0), 0);
    assert_int_equal(stats_of(pool).accepted, 0);
    assert_int_equal(stats_of(pool).threads_started, 0);
    end_shortage();
    assert_int_equal(try_submit(pool, tally_job(&later)), 0);
    assert_int_equal(try_submit(pool, in_bulk(tally_job(&later))), 0);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
    assert_tally(&refused, 0, 0);
    assert_tally(&later, 2, 0);
}

TEST(with_a_worker_alive_a_job_is_accepted_and_runs) {
    threadpool_t *pool = pool_new(4, 8);
    gate_t gate = {0};
    tally_t tally = {0};
    hold_workers(pool, &gate, 1);
    begin_shortage();
    submit_times(pool, tally_job(&tally), 5);
    gate_open(&gate);
    submit_times(pool, tally_job(&tally), 50);
    thrmgr_destroy(pool);
    end_shortage();
    assert_tally(&tally, 55, 0);
}

TEST(a_lone_worker_does_not_wait_for_workers_that_cannot_start) {
    threadpool_t *pool = pool_new(4, 4);
    jobgroup_t *group = thrmgr_group_new();
    tally_t tally = {0};
    actor_t parent = {0};
    const thrmgr_job_t child = in_group(group, tally_job(&tally));
    actor_start_job(&parent, pool, NULL);
    begin_shortage();
    for (int i = 0; i < 10; i++)
        assert_int_equal(actor_do(&parent, call_submit(pool, child, THRMGR_FOREVER)), 0);
    actor_begin(&parent, call_group_wait(group, THRMGR_FOREVER));
    assert_int_equal(actor_finish(&parent), 0);
    end_shortage();
    assert_tally(&tally, 10, 0);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
}

TEST(the_pool_grows_again_after_a_shortage) {
    threadpool_t *pool = pool_new(4, 8);
    gate_t gate = {0};
    hold_workers(pool, &gate, 1);
    begin_shortage();
    submit_times(pool, job_of(gate_pass, &gate), 2);
    end_shortage();
    submit(pool, job_of(gate_pass, &gate));
    counter_wait(&gate.arrived, 4);
    gate_open(&gate);
    thrmgr_destroy(pool);
}

TEST(create_and_resize_report_min_threads_that_cannot_start) {
    const thrmgr_config_t config = {.size = sizeof config, .min_threads = 1};
    threadpool_t *pool = NULL;
    begin_shortage();
    assert_int_equal(thrmgr_create(&config, &pool), ENOMEM);
    assert_null(pool);
    assert_int_equal(pool_count(), 0);
    pool = pool_new(2, 4);
    assert_int_equal(thrmgr_resize(pool, 2, 3), ENOMEM);
    assert_int_equal(stats_of(pool).max_threads, 2);
    end_shortage();
    thrmgr_destroy(pool);
}

TEST(a_job_accepted_in_exclusive_mode_is_not_stranded_by_a_shortage_at_the_end) {
    threadpool_t *pool = pool_from((thrmgr_config_t){.max_threads = 2, .idle_timeout_ms = 1});
    counter_t ran = {0};
    assert_int_equal(thrmgr_exclusive_begin(pool, 0), 0);
    submit(pool, job_of(counter_job, &ran));
    outlast_a_short_timeout();
    begin_shortage();
    assert_int_equal(thrmgr_exclusive_end(pool), 0);
    counter_wait(&ran, 1);
    end_shortage();
    thrmgr_destroy(pool);
}

static void exit_thread(void *arg) { pthread_exit(arg); }

TEST(jobs_behind_a_worker_that_exits_in_a_shortage_run_once_it_is_over) {
    threadpool_t *pool = pool_new(1, 8);
    tally_t tally = {0};
    actor_t first = {0};
    actor_start_job(&first, pool, NULL);
    submit(pool, job_of(exit_thread, NULL));
    submit(pool, tally_job(&tally));
    begin_shortage();
    actor_finish(&first);
    WAIT_UNTIL(stats_of(pool).completed >= 2);
    outlast_a_short_timeout();
    end_shortage();
    drain(pool);
    assert_tally(&tally, 1, 0);
    thrmgr_destroy(pool);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
