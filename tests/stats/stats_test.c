/* The figures of one pool, and the walk over all of them. */
#include <sched.h>

#include "support/support.h"

static void assert_stats(thrmgr_stats_t actual, thrmgr_stats_t expected) {
    assert_int_equal(actual.size, expected.size);
    assert_int_equal(actual.threads_live, expected.threads_live);
    assert_int_equal(actual.threads_idle, expected.threads_idle);
    assert_int_equal(actual.max_threads, expected.max_threads);
    assert_int_equal(actual.queue_max, expected.queue_max);
    assert_int_equal(actual.queued_single, expected.queued_single);
    assert_int_equal(actual.queued_bulk, expected.queued_bulk);
    assert_int_equal(actual.running, expected.running);
    assert_int_equal(actual.accepted, expected.accepted);
    assert_int_equal(actual.completed, expected.completed);
    assert_int_equal(actual.dropped, expected.dropped);
    assert_int_equal(actual.refused, expected.refused);
    assert_int_equal(actual.threads_started, expected.threads_started);
    assert_int_equal(actual.threads_reaped, expected.threads_reaped);
}

TEST(a_stuck_pool_answers_and_a_quiet_one_is_exact) {
    threadpool_t *pool = pool_new(2, 9);
    jobgroup_t *group = thrmgr_group_new();
    gate_t gate = {0};
    const thrmgr_job_t job = job_of(do_nothing, NULL);
    hold_workers(pool, &gate, 2);
    submit_times(pool, job, 3);
    submit_times(pool, in_bulk(in_group(group, job)), 4);
    assert_int_equal(try_submit(pool, job), EAGAIN);
    assert_int_equal(thrmgr_submit(pool, &job, 1), ETIMEDOUT);
    thrmgr_stats_t expected = {.size = sizeof expected,
                               .threads_live = 2,
                               .max_threads = 2,
                               .queue_max = 9,
                               .queued_single = 3,
                               .queued_bulk = 4,
                               .running = 2,
                               .accepted = 9,
                               .refused = 2,
                               .threads_started = 2};
    assert_stats(stats_of(pool), expected);

    thrmgr_group_terminate(group);
    assert_int_equal(try_submit(pool, in_group(group, job)), ECANCELED);
    gate_open(&gate);
    drain(pool);
    WAIT_UNTIL(stats_of(pool).threads_idle == 2);
    expected = (thrmgr_stats_t){.size = sizeof expected,
                                .threads_live = 2,
                                .threads_idle = 2,
                                .max_threads = 2,
                                .queue_max = 9,
                                .accepted = 9,
                                .completed = 5,
                                .dropped = 4,
                                .refused = 3,
                                .threads_started = 2};
    assert_stats(stats_of(pool), expected);

    assert_int_equal(thrmgr_close(pool, THRMGR_FINISH), 0);
    assert_int_equal(try_submit(pool, job), ESHUTDOWN);
    assert_int_equal(stats_of(pool).refused, 4);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
}

TEST(counters_outlive_the_workers_that_earned_them) {
    threadpool_t *pool = pool_from((thrmgr_config_t){.max_threads = 3, .idle_timeout_ms = 1});
    for (int round = 1; round <= 3; round++) {
        gate_t gate = {0};
        hold_workers(pool, &gate, 3);
        gate_open(&gate);
        WAIT_UNTIL(stats_of(pool).threads_live == 0);
        const thrmgr_stats_t stats = stats_of(pool);
        assert_int_equal(stats.completed, 3 * round);
        assert_int_equal(stats.threads_started, 3 * round);
        assert_int_equal(stats.threads_reaped, 3 * round);
    }
    thrmgr_destroy(pool);
}

static void flood(void *pool) {
    for (int i = 0; i < 10000; i++) {
        submit(pool, job_of(do_nothing, NULL));
        submit(pool, in_bulk(job_of(do_nothing, NULL)));
    }
}

TEST(figures_read_under_load_keep_their_bounds_and_never_go_back) {
    threadpool_t *pool = pool_new(3, 16);
    actor_t producer = {0};
    thrmgr_stats_t before = {0};
    actor_start_thread(&producer);
    actor_begin(&producer, call_function(flood, pool));
    while (!actor_has_answered(&producer)) {
        for (int i = 0; i < 20; i++) {
            const thrmgr_stats_t now = stats_of(pool);
            assert_in_range(now.threads_live, 0, 3);
            assert_in_range(now.threads_idle, 0, now.threads_live);
            assert_in_range(now.running, 0, 3);
            assert_in_range(now.queued_bulk, 0, 8);
            assert_in_range(now.queued_single, 0, 16 - now.queued_bulk - now.running);
            assert_in_range(now.completed, before.completed, now.accepted);
            assert_in_range(now.accepted, before.accepted, 20000);
            before = now;
        }
        pause_briefly();
    }
    actor_finish(&producer);
    thrmgr_destroy(pool);
}

TEST(get_stats_writes_no_further_than_the_callers_size) {
    threadpool_t *pool = pool_new(3, 8);
    struct {
        thrmgr_stats_t stats;
        char beyond[8];
    } room = {.stats.size = sizeof room.stats, .beyond = "intact"};
    assert_int_equal(thrmgr_get_stats(pool, &room.stats), 0);
    assert_string_equal(room.beyond, "intact");
    memset(&room, 0, sizeof room);
    assert_int_equal(thrmgr_get_stats(pool, &room.stats), EINVAL);
    room.beyond[7] = 1;
    room.stats.size = sizeof room; /* a caller built against a later header */
    assert_int_equal(thrmgr_get_stats(pool, &room.stats), 0);
    assert_int_equal(room.stats.max_threads, 3);
    assert_int_equal(room.beyond[7], 0);
    thrmgr_destroy(pool);
}

static void add_if_named(void *digits, const char *name, const thrmgr_stats_t *stats) {
    EXPECT_EQ(stats->size, sizeof *stats);
    if (strcmp(name, "mail") == 0) *(int *)digits = 10 * *(int *)digits + stats->max_threads;
}

TEST(foreach_visits_each_pool_once_with_its_name_newest_first) {
    threadpool_t *pools[] = {pool_from((thrmgr_config_t){.name = "mail", .max_threads = 3}),
                             pool_new(100, 1),
                             pool_from((thrmgr_config_t){.name = "mail", .max_threads = 4})};
    static const int expected[] = {43, 4, 4};
    for (int i = 0; i < COUNT_OF(pools); i++) {
        int digits = 0;
        assert_int_equal(thrmgr_foreach_stats(add_if_named, &digits), 0);
        assert_int_equal(digits, expected[i]);
        assert_int_equal(pool_count(), 3 - i);
        thrmgr_destroy(pools[i]);
    }
    assert_int_equal(pool_count(), 0);
}

static void destroy_while_visiting(void *pool, const char *name, const thrmgr_stats_t *stats) {
    thrmgr_destroy(pool_new(1, 1));
    EXPECT_EQ(pool_count(), 1);
    thrmgr_destroy(pool);
    EXPECT_EQ(strcmp(name, "doomed"), 0);
    EXPECT_EQ(stats->queue_max, 5);
}

TEST(a_visitor_may_create_walk_and_destroy_pools) {
    threadpool_t *pool = pool_from((thrmgr_config_t){.name = "doomed", .queue_max = 5});
    assert_int_equal(thrmgr_foreach_stats(destroy_while_visiting, pool), 0);
    assert_int_equal(pool_count(), 0);
}

static void churn_pools(void *arg) {
    (void)arg;
    for (int i = 0; i < 100; i++) {
        threadpool_t *pool = pool_new(1, 4);
        submit(pool, job_of(do_nothing, NULL));
        thrmgr_destroy(pool);
    }
}

TEST(foreach_is_safe_while_pools_come_and_go) {
    actor_t churner = {0};
    actor_start_thread(&churner);
    actor_begin(&churner, call_function(churn_pools, NULL));
    while (!actor_has_answered(&churner)) {
        assert_in_range(pool_count(), 0, 1);
        sched_yield();
    }
    actor_finish(&churner);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
