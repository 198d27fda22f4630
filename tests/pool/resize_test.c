/* Changing the thread limits of a live pool. */
#include "support/support.h"

TEST(a_higher_limit_starts_workers_for_the_queued_jobs) {
    threadpool_t *pool = pool_new(1, 16);
    gate_t gate = {0};
    submit_times(pool, job_of(gate_pass, &gate), 6);
    assert_int_equal(thrmgr_resize(pool, 0, 5), 0);
    counter_wait(&gate.arrived, 5);
    assert_int_equal(stats_of(pool).max_threads, 5);
    assert_int_equal(stats_of(pool).threads_live, 5);
    assert_int_equal(stats_of(pool).queue_max, 16);
    gate_open(&gate);
    thrmgr_destroy(pool);
}

TEST(a_lower_limit_retires_idle_workers_without_a_timeout) {
    threadpool_t *pool =
        pool_from((thrmgr_config_t){.min_threads = 6, .max_threads = 6, .idle_timeout_ms = -1});
    WAIT_UNTIL(stats_of(pool).threads_idle == 6);
    assert_int_equal(thrmgr_resize(pool, 0, 2), 0);
    WAIT_UNTIL(stats_of(pool).threads_live <= 2);
    thrmgr_destroy(pool);
}

TEST(busy_workers_beyond_a_lower_limit_take_no_further_job) {
    threadpool_t *pool = pool_new(4, 32);
    gate_t before = {0};
    gate_t after = {0};
    hold_workers(pool, &before, 4);
    submit_times(pool, job_of(gate_pass, &after), 8);
    assert_int_equal(thrmgr_resize(pool, 0, 1), 0);
    gate_open(&before);
    counter_wait(&after.arrived, 1);
    WAIT_UNTIL(stats_of(pool).threads_live == 1);
    assert_int_equal(counter_get(&after.arrived), 1);
    gate_open(&after);
    thrmgr_destroy(pool);
    assert_int_equal(counter_get(&after.arrived), 8);
}

TEST(min_threads_can_be_raised_and_lowered) {
    threadpool_t *pool = pool_from((thrmgr_config_t){.max_threads = 4, .idle_timeout_ms = 1});
    assert_int_equal(thrmgr_resize(pool, 3, 4), 0);
    assert_int_equal(stats_of(pool).threads_live, 3);
    outlast_a_short_timeout();
    assert_int_equal(stats_of(pool).threads_live, 3);
    assert_int_equal(thrmgr_resize(pool, 0, 4), 0);
    WAIT_UNTIL(stats_of(pool).threads_live == 0);
    thrmgr_destroy(pool);
}

TEST(a_bad_resize_changes_nothing) {
    static const int limits[][2] = {{-1, 2}, {0, -1}, {3, 2}, {0, 32769}, {32769, 32769}};
    threadpool_t *pool = pool_new(5, 16);
    for (int i = 0; i < COUNT_OF(limits); i++) {
        capture_logs(THRMGR_LOG_DEBUG);
        assert_int_equal(thrmgr_resize(pool, limits[i][0], limits[i][1]), EINVAL);
        assert_true(captured("_threads"));
        assert_int_equal(stats_of(pool).max_threads, 5);
        assert_int_equal(stats_of(pool).threads_live, 0);
    }
    thrmgr_destroy(pool);
}

TEST(a_drain_outlasts_resizes_in_both_directions) {
    threadpool_t *pool = pool_new(2, 64);
    gate_t gate = {0};
    actor_t drainer = {0};
    submit_times(pool, job_of(gate_pass, &gate), 30);
    actor_start_thread(&drainer);
    actor_block_in(&drainer, call_drain(pool, THRMGR_FOREVER));
    assert_int_equal(thrmgr_resize(pool, 1, 6), 0);
    counter_wait(&gate.arrived, 6);
    assert_int_equal(thrmgr_resize(pool, 0, 1), 0);
    assert_true(actor_is_blocked(&drainer));
    gate_open(&gate);
    assert_int_equal(actor_finish(&drainer), 0);
    assert_int_equal(counter_get(&gate.arrived), 30);
    thrmgr_destroy(pool);
}

static void resize_own_pool(void *pool) {
    static counter_t turn;
    const int max_threads = 1 + counter_add(&turn, 1) * 7 % 5;
    EXPECT_EQ(thrmgr_resize(pool, max_threads / 2, max_threads), 0);
}

TEST(jobs_can_resize_their_pool_under_load) {
    threadpool_t *pool = pool_new(2, 16);
    tally_t tally = {0};
    for (int i = 0; i < 100; i++) {
        submit(pool, job_of(resize_own_pool, pool));
        submit_times(pool, tally_job(&tally), 10);
    }
    drain(pool);
    thrmgr_destroy(pool);
    assert_tally(&tally, 1000, 0);
}

/* The submitter counts on the other worker to make room, and then that worker retires. */
TEST(a_job_waiting_for_room_survives_the_retirement_of_the_other_worker) {
    threadpool_t *pool = pool_new(2, 4);
    gate_t gate = {0};
    tally_t tally = {0};
    actor_t job = {0};
    actor_start_job(&job, pool, NULL);
    hold_workers(pool, &gate, 1);
    submit_times(pool, in_bulk(tally_job(&tally)), 2);
    actor_block_in(&job, call_submit(pool, in_bulk(tally_job(&tally)), THRMGR_FOREVER));
    assert_int_equal(thrmgr_resize(pool, 0, 1), 0);
    gate_open(&gate);
    assert_int_equal(actor_finish(&job), 0);
    thrmgr_destroy(pool);
    assert_tally(&tally, 3, 0);
}

TEST(a_group_wait_survives_the_retirement_of_the_other_worker) {
    threadpool_t *pool = pool_new(2, 8);
    jobgroup_t *group = thrmgr_group_new();
    tally_t tally = {0};
    actor_t parent = {0};
    actor_t child = {0};
    actor_start_job(&parent, pool, NULL);
    actor_start_job(&child, pool, group);
    actor_block_in(&parent, call_group_wait(group, THRMGR_FOREVER));
    assert_int_equal(thrmgr_resize(pool, 0, 1), 0);
    actor_begin(&child, call_submit(pool, in_group(group, tally_job(&tally)), THRMGR_FOREVER));
    assert_int_equal(actor_finish(&child), 0);
    assert_int_equal(actor_finish(&parent), 0);
    assert_tally(&tally, 1, 0);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
}

TEST(zero_restores_the_default_limit_and_a_closed_pool_refuses) {
    threadpool_t *usual = pool_new(0, 0);
    threadpool_t *pool = pool_new(THRMGR_THREADS_LIMIT, 0);
    assert_int_equal(thrmgr_resize(pool, 0, 0), 0);
    assert_int_equal(stats_of(pool).max_threads, stats_of(usual).max_threads);
    assert_int_equal(thrmgr_close(pool, THRMGR_FINISH), 0);
    assert_int_equal(thrmgr_resize(pool, 1, 1), ESHUTDOWN);
    thrmgr_destroy(pool);
    thrmgr_destroy(usual);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
