/* Closing and destroying a pool. */
#include <sched.h>

#include <signal.h>

#include "support/support.h"

static const thrmgr_close_t modes[] = {THRMGR_FINISH, THRMGR_DISCARD};

TEST(finish_refuses_new_work_and_runs_what_is_queued) {
    threadpool_t *pool = pool_new(1, 8);
    jobgroup_t *group = thrmgr_group_new();
    tally_t tally = {0};
    actor_t job = {0};
    size_t accepted = 1;
    const thrmgr_job_t late = tally_job(&tally);
    actor_start_job(&job, pool, NULL);
    submit(pool, tally_job(&tally));
    submit(pool, in_bulk(tally_job(&tally)));
    assert_int_equal(thrmgr_close(pool, THRMGR_FINISH), 0);
    assert_int_equal(thrmgr_run(pool, late.run, late.arg), ESHUTDOWN);
    assert_int_equal(try_submit(pool, in_bulk(late)), ESHUTDOWN);
    assert_int_equal(try_submit(pool, in_group(group, late)), ESHUTDOWN);
    assert_int_equal(thrmgr_submit_batch(pool, &late, 1, 0, &accepted), ESHUTDOWN);
    assert_int_equal(accepted, 0);
    assert_int_equal(thrmgr_group_wait(group, 0), 0);
    assert_false(actor_do(&job, call_cancelled()));
    actor_finish(&job);
    drain(pool);
    assert_tally(&tally, 2, 0);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
}

TEST(only_finish_accepts_work_and_only_grouped_work_of_its_own_jobs) {
    for (int i = 0; i < COUNT_OF(modes); i++) {
        threadpool_t *pool = pool_new(2, 8);
        threadpool_t *other = pool_new(1, 8);
        jobgroup_t *group = thrmgr_group_new();
        tally_t tally = {0};
        actor_t own = {0};
        actor_t stranger = {0};
        const call_t grouped = call_submit(pool, in_group(group, tally_job(&tally)), 0);
        actor_start_job(&own, pool, NULL);
        actor_start_job(&stranger, other, NULL);
        assert_int_equal(thrmgr_close(pool, modes[i]), 0);
        assert_int_equal(actor_do(&own, call_submit(pool, tally_job(&tally), 0)), ESHUTDOWN);
        assert_int_equal(actor_do(&stranger, grouped), ESHUTDOWN);
        assert_int_equal(actor_do(&own, grouped), modes[i] == THRMGR_FINISH ? 0 : ESHUTDOWN);
        assert_int_equal(thrmgr_group_wait(group, THRMGR_FOREVER), 0); /* a second worker runs it */
        assert_tally(&tally, modes[i] == THRMGR_FINISH, 0);
        actor_finish(&own);
        actor_finish(&stranger);
        thrmgr_group_release(group);
        thrmgr_destroy(pool);
        thrmgr_destroy(other);
    }
}

TEST(finish_refuses_a_jobs_blocked_submit_unless_it_is_grouped) {
    for (int grouped = 0; grouped < 2; grouped++) {
        threadpool_t *pool = pool_new(2, 2);
        jobgroup_t *group = grouped ? thrmgr_group_new() : NULL;
        gate_t gate = {0};
        tally_t tally = {0};
        actor_t job = {0};
        actor_start_job(&job, pool, NULL);
        hold_workers(pool, &gate, 1);
        actor_block_in(&job, call_submit(pool, in_group(group, tally_job(&tally)), THRMGR_FOREVER));
        assert_int_equal(thrmgr_close(pool, THRMGR_FINISH), 0);
        if (!grouped) actor_result(&job);
        gate_open(&gate);
        assert_int_equal(actor_finish(&job), grouped ? 0 : ESHUTDOWN);
        thrmgr_destroy(pool);
        assert_tally(&tally, grouped, 0);
        thrmgr_group_release(group);
    }
}

TEST(discard_releases_the_queue_a_group_waiter_and_a_blocked_producer_of_a_stuck_pool) {
    threadpool_t *pool = pool_new(1, 8);
    jobgroup_t *group = thrmgr_group_new();
    tally_t tallies[6] = {0};
    tally_t refused = {0};
    actor_t stuck = {0};
    actor_t waiter = {0};
    actor_t producer = {0};
    actor_start_job(&stuck, pool, NULL);
    for (int i = 0; i < COUNT_OF(tallies); i++) {
        thrmgr_job_t job = in_group(i % 3 ? group : NULL, tally_job(&tallies[i]));
        job.lane = i % 2 ? THRMGR_BULK : THRMGR_SINGLE;
        assert_int_equal(
            i < 3 ? try_submit(pool, job) : actor_do(&stuck, call_submit(pool, job, 0)), 0);
    }
    submit(pool, job_of(counter_job, &refused.ran)); /* has no drop */
    actor_start_thread(&waiter);
    actor_start_thread(&producer);
    actor_block_in(&waiter, call_group_wait(group, THRMGR_FOREVER));
    actor_block_in(&producer,
                   call_submit(pool, in_group(group, tally_job(&refused)), THRMGR_FOREVER));
    assert_int_equal(thrmgr_close(pool, THRMGR_DISCARD), 0);
    for (int i = 0; i < COUNT_OF(tallies); i++) assert_tally(&tallies[i], 0, 1);
    assert_int_equal(actor_finish(&waiter), 0);
    assert_int_equal(actor_finish(&producer), ESHUTDOWN);
    assert_true(actor_do(&stuck, call_cancelled()));
    assert_false(thrmgr_cancelled());
    assert_int_equal(stats_of(pool).dropped, 7);
    actor_finish(&stuck);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
    for (int i = 0; i < COUNT_OF(tallies); i++) assert_tally(&tallies[i], 0, 1);
    assert_tally(&refused, 0, 0);
}

TEST(discard_may_follow_finish_and_is_not_undone_by_it) {
    threadpool_t *pool = pool_new(1, 8);
    tally_t tally = {0};
    actor_t job = {0};
    actor_start_job(&job, pool, NULL);
    submit_times(pool, tally_job(&tally), 3);
    for (int i = 0; i < 5; i++) {
        assert_int_equal(thrmgr_close(pool, modes[i % 2]), 0);
        assert_tally(&tally, 0, i > 0 ? 3 : 0);
        assert_int_equal(actor_do(&job, call_cancelled()), i > 0);
    }
    actor_finish(&job);
    thrmgr_destroy(pool);
}

TEST(a_nested_wait_ends_after_either_close) {
    for (int i = 0; i < COUNT_OF(modes); i++) {
        threadpool_t *pool = pool_new(1, 8);
        jobgroup_t *group = thrmgr_group_new();
        tally_t tally = {0};
        actor_t parent = {0};
        actor_t child = {0};
        actor_start_job(&parent, pool, NULL);
        submit(pool, in_group(group, actor_job(&child)));
        actor_begin(&parent, call_group_wait(group, THRMGR_FOREVER));
        assert_int_equal(actor_do(&child, call_submit(pool, in_group(group, tally_job(&tally)), 0)),
                         0);
        assert_int_equal(thrmgr_close(pool, modes[i]), 0);
        assert_int_equal(actor_do(&child, call_cancelled()), modes[i] == THRMGR_DISCARD);
        actor_finish(&child);
        assert_int_equal(actor_finish(&parent), 0);
        assert_tally(&tally, modes[i] == THRMGR_FINISH, modes[i] == THRMGR_DISCARD);
        thrmgr_group_release(group);
        thrmgr_destroy(pool);
    }
}

static void discard_own_pool(void *pool) {
    EXPECT_EQ(thrmgr_close(pool, THRMGR_DISCARD), 0);
    EXPECT(thrmgr_cancelled());
}

TEST(a_job_can_discard_the_pool_that_is_being_destroyed) {
    threadpool_t *pool = pool_new(1, 8);
    gate_t gate = {0};
    tally_t tally = {0};
    actor_t destroyer = {0};
    hold_workers(pool, &gate, 1);
    submit(pool, job_of(discard_own_pool, pool));
    submit_times(pool, tally_job(&tally), 4);
    actor_start_thread(&destroyer);
    actor_block_in(&destroyer, call_destroy(pool));
    gate_open(&gate);
    actor_finish(&destroyer);
    assert_tally(&tally, 0, 4);
}

static int submit_until_refused(const call_t *call) {
    int accepted = 0;
    int answer;
    while ((answer = thrmgr_submit(call->pool, &call->job, THRMGR_FOREVER)) == 0) {
        if (++accepted % 64 == 0) sched_yield();
    }
    EXPECT_EQ(answer, ESHUTDOWN);
    return accepted;
}

TEST(a_close_that_races_producers_leaves_each_accepted_job_one_call) {
    actor_t producers[3] = {0};
    for (int p = 0; p < COUNT_OF(producers); p++) actor_start_thread(&producers[p]);
    for (int round = 0; round < 120; round++) {
        threadpool_t *pool = pool_new(2, round % 3 ? 4096 : 4);
        jobgroup_t *group = thrmgr_group_new();
        tally_t tally = {0};
        const thrmgr_job_t plain = tally_job(&tally);
        const thrmgr_job_t jobs[] = {plain, in_bulk(plain), in_group(group, plain)};
        int accepted = 0;
        for (int p = 0; p < COUNT_OF(producers); p++) {
            actor_begin(&producers[p],
                        (call_t){.make = submit_until_refused, .pool = pool, .job = jobs[p]});
        }
        counter_wait(&tally.ran, round);
        assert_int_equal(thrmgr_close(pool, modes[round % 2]), 0);
        for (int p = 0; p < COUNT_OF(producers); p++) accepted += actor_result(&producers[p]);
        drain(pool);
        assert_int_equal(thrmgr_group_wait(group, THRMGR_FOREVER), 0);
        const thrmgr_stats_t stats = stats_of(pool);
        assert_int_equal(stats.accepted, accepted);
        assert_int_equal(stats.completed + stats.dropped, accepted);
        assert_tally(&tally, stats.completed,
                     modes[round % 2] == THRMGR_FINISH ? 0 : stats.dropped);
        thrmgr_group_release(group);
        thrmgr_destroy(pool);
    }
    for (int p = 0; p < COUNT_OF(producers); p++) actor_finish(&producers[p]);
}

enum { PRODUCERS = 8 };

static void block_producers(actor_t *producers, threadpool_t *pool, tally_t *tally) {
    for (int p = 0; p < PRODUCERS; p++) {
        const thrmgr_job_t job = p % 2 ? in_bulk(tally_job(tally)) : tally_job(tally);
        actor_start_thread(&producers[p]);
        actor_block_in(&producers[p], call_submit(pool, job, p < 4 ? THRMGR_FOREVER : LONG_MS));
    }
}

TEST(either_close_releases_blocked_producers_while_the_pool_is_still_full) {
    for (int i = 0; i < COUNT_OF(modes); i++) {
        threadpool_t *pool = pool_new(1, 1);
        gate_t gate = {0};
        tally_t tally = {0};
        actor_t producers[PRODUCERS] = {0};
        hold_workers(pool, &gate, 1);
        block_producers(producers, pool, &tally);
        assert_int_equal(thrmgr_close(pool, modes[i]), 0);
        for (int p = 0; p < PRODUCERS; p++)
            assert_int_equal(actor_finish(&producers[p]), ESHUTDOWN);
        gate_open(&gate);
        thrmgr_destroy(pool);
        assert_tally(&tally, 0, 0);
    }
}

TEST(destroy_leaves_each_blocked_producer_refused_or_its_job_run) {
    for (int round = 0; round < 12; round++) {
        threadpool_t *pool = pool_new(1, 1);
        tally_t tally = {0};
        actor_t job = {0};
        actor_t producers[PRODUCERS] = {0};
        int accepted = 0;
        actor_start_job(&job, pool, NULL);
        block_producers(producers, pool, &tally);
        if (round % 2) actor_begin(&job, call_destroy(pool));
        actor_finish(&job);
        if (round % 2 == 0) thrmgr_destroy(pool);
        for (int p = 0; p < PRODUCERS; p++) {
            const int answer = actor_finish(&producers[p]);
            assert_true(answer == 0 || answer == ESHUTDOWN);
            accepted += answer == 0;
        }
        assert_tally(&tally, accepted, 0);
        WAIT_UNTIL(pool_count() == 0 && !thread_exists(job.tid));
    }
}

TEST(destroy_from_a_job_returns_and_the_pool_goes_after_the_last_job) {
    for (int threads = 1; threads <= 4; threads += 3) {
        counter_t stops = {0};
        threadpool_t *pool = pool_from((thrmgr_config_t){.min_threads = threads,
                                                         .max_threads = threads,
                                                         .on_thread_stop = counter_job,
                                                         .context = &stops});
        jobgroup_t *group = thrmgr_group_new();
        gate_t gate = {0};
        tally_t tally = {0};
        actor_t job = {0};
        actor_start_job(&job, pool, NULL);
        hold_workers(pool, &gate, threads - 1);
        submit_times(pool, tally_job(&tally), 20);
        actor_do(&job, call_destroy(pool));
        assert_tally(&tally, 0, 0);
        assert_int_equal(actor_do(&job, call_submit(pool, tally_job(&tally), 0)), ESHUTDOWN);
        assert_int_equal(actor_do(&job, call_submit(pool, in_group(group, tally_job(&tally)), 0)),
                         0);
        assert_int_equal(actor_do(&job, call_group_wait(group, THRMGR_FOREVER)), 0);
        gate_open(&gate);
        actor_finish(&job);
        counter_wait(&stops, threads);
        assert_tally(&tally, 21, 0);
        WAIT_UNTIL(pool_count() == 0 && !thread_exists(job.tid));
        thrmgr_group_release(group);
    }
}

static void destroy_and_exit_thread(void *pool) {
    thrmgr_destroy(pool);
    pthread_exit(NULL);
}

TEST(a_job_can_destroy_its_pool_and_then_exit_its_thread) {
    for (int queued = 0; queued < 2; queued++) {
        threadpool_t *pool = pool_new(1, 8);
        counter_t ran = {0};
        actor_t first = {0};
        actor_start_job(&first, pool, NULL);
        submit(pool, job_of(destroy_and_exit_thread, pool));
        submit_times(pool, job_of(counter_job, &ran), queued);
        actor_finish(&first);
        counter_wait(&ran, queued);
        WAIT_UNTIL(pool_count() == 0 && !thread_exists(first.tid));
    }
}

TEST(destroy_from_a_job_nested_in_a_submit_spares_the_job_below) {
    threadpool_t *pool = pool_new(1, 1);
    actor_t outer = {0};
    actor_t inner = {0};
    actor_start_job(&outer, pool, NULL);
    actor_begin(&outer, call_submit(pool, actor_job(&inner), THRMGR_FOREVER));
    actor_do(&inner, call_destroy(pool));
    actor_finish(&inner);
    assert_int_equal(actor_result(&outer), 0);
    assert_false(actor_do(&outer, call_cancelled()));
    actor_finish(&outer);
    WAIT_UNTIL(pool_count() == 0 && !thread_exists(outer.tid));
}

TEST(destroying_one_pool_leaves_another_working) {
    threadpool_t *doomed = pool_new(2, 8);
    threadpool_t *survivor = pool_new(1, 8);
    tally_t tally = {0};
    actor_t job = {0};
    actor_start_job(&job, survivor, NULL);
    submit_times(survivor, tally_job(&tally), 5);
    submit_times(doomed, job_of(do_nothing, NULL), 5);
    assert_int_equal(thrmgr_close(doomed, THRMGR_DISCARD), 0);
    thrmgr_destroy(doomed);
    assert_false(actor_do(&job, call_cancelled()));
    actor_finish(&job);
    submit_times(survivor, tally_job(&tally), 5);
    thrmgr_destroy(survivor);
    assert_tally(&tally, 10, 0);
}

static gate_t in_handler;

static void pause_in_handler(int signal) {
    (void)signal;

    gate_pass(&in_handler); /* NOLINT(bugprone-signal-handler): a gate holds no lock */
}

TEST(destroy_returns_only_after_a_blocked_producer_has_left) {
    if (UNDER_TSAN) skip_because("TSan puts a signal off until the wait is over");
    threadpool_t *pool = pool_new(1, 1);
    jobgroup_t *group = thrmgr_group_new();
    gate_t gate = {0};
    actor_t producer = {0};
    actor_t destroyer = {0};
    hold_workers(pool, &gate, 1);
    actor_start_thread(&producer);
    actor_start_thread(&destroyer);
    actor_block_in(&producer,
                   call_submit(pool, in_group(group, job_of(do_nothing, NULL)), THRMGR_FOREVER));
    outlast_a_short_timeout();
    assert_true(actor_is_blocked(&producer));

    /* The producer is woken, but cannot run. */
    assert_ptr_not_equal(signal(SIGUSR1, pause_in_handler), SIG_ERR);
    assert_int_equal(pthread_kill(producer.thread, SIGUSR1), 0);
    counter_wait(&in_handler.arrived, 1);
    actor_block_in(&destroyer, call_destroy(pool));
    gate_open(&gate);
    outlast_a_short_timeout();
    assert_false(actor_has_answered(&destroyer));

    gate_open(&in_handler);
    actor_finish(&destroyer);
    thrmgr_group_release(group);
    assert_int_equal(actor_finish(&producer), ESHUTDOWN);
}

TEST(a_pool_that_its_own_job_destroyed_is_listed_until_its_hooks_have_run) {
    static gate_t in_hook;
    threadpool_t *pool = pool_from(
        (thrmgr_config_t){.max_threads = 1, .on_thread_stop = gate_pass, .context = &in_hook});
    actor_t job = {0};
    actor_start_job(&job, pool, NULL);
    actor_do(&job, call_destroy(pool));
    actor_finish(&job);
    counter_wait(&in_hook.arrived, 1);
    assert_int_equal(pool_count(), 1);
    gate_open(&in_hook);
    WAIT_UNTIL(pool_count() == 0);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
