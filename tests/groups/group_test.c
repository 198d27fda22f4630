/* Groups: waiting, lifetime and termination. */
#include "support/support.h"

#include <malloc.h>

TEST(waiting_for_an_empty_group_returns_at_once) {
    jobgroup_t *group = thrmgr_group_new();
    assert_int_equal(thrmgr_group_wait(group, 0), 0);
    assert_int_equal(thrmgr_group_wait(group, THRMGR_FOREVER), 0);
    assert_int_equal(thrmgr_group_wait(NULL, THRMGR_FOREVER), 0);
    assert_false(thrmgr_group_need_terminate(group));
    thrmgr_group_release(group);
}

TEST(every_waiter_waits_for_the_groups_jobs_and_for_no_others) {
    threadpool_t *pool = pool_new(3, 8);
    jobgroup_t *group = thrmgr_group_new();
    gate_t unrelated = {0};
    actor_t member = {0};
    actor_t waiters[5] = {0};
    hold_workers(pool, &unrelated, 1);
    actor_start_job(&member, pool, group);
    assert_int_equal(thrmgr_group_wait(group, 0), EAGAIN);
    assert_int_equal(thrmgr_group_wait(group, SHORT_MS), ETIMEDOUT);
    actor_start_job(&waiters[0], pool, NULL);
    for (int i = 0; i < COUNT_OF(waiters); i++) {
        if (i > 0) actor_start_thread(&waiters[i]);
        actor_block_in(&waiters[i], call_group_wait(group, i % 2 ? LONG_MS : THRMGR_FOREVER));
    }
    actor_finish(&member);
    for (int i = 0; i < COUNT_OF(waiters); i++) assert_int_equal(actor_finish(&waiters[i]), 0);
    gate_open(&unrelated);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
}

TEST(a_thread_that_is_no_worker_runs_no_job_while_it_waits) {
    threadpool_t *pool = pool_new(1, 8);
    jobgroup_t *group = thrmgr_group_new();
    gate_t gate = {0};
    tally_t tally = {0};
    actor_t waiter = {0};
    hold_workers(pool, &gate, 1);
    submit(pool, in_group(group, tally_job(&tally)));
    actor_start_thread(&waiter);
    actor_block_in(&waiter, call_group_wait(group, THRMGR_FOREVER));
    assert_tally(&tally, 0, 0);
    gate_open(&gate);
    assert_int_equal(actor_finish(&waiter), 0);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
}

static void increment(void *number) { ++*(int *)number; }

TEST(a_group_can_be_reused_across_pools_and_each_wait_sees_the_writes) {
    threadpool_t *pools[] = {pool_new(2, 8), pool_new(1, 8)};
    jobgroup_t *group = thrmgr_group_new();
    int numbers[3] = {0};
    for (int round = 1; round <= 1000; round++) {
        for (int i = 0; i < COUNT_OF(numbers); i++) {
            submit(pools[(round + i) % 2], in_group(group, job_of(increment, &numbers[i])));
        }
        assert_int_equal(thrmgr_group_wait(group, THRMGR_FOREVER), 0);
        for (int i = 0; i < COUNT_OF(numbers); i++) assert_int_equal(numbers[i], round);
    }
    thrmgr_group_release(group);
    thrmgr_destroy(pools[0]);
    thrmgr_destroy(pools[1]);
}

TEST(a_group_that_outlives_many_pools_does_not_keep_them) {
    enum { POOLS = 300, SLACK = 100 * 1024 }; /* a pool takes several KiB */
    jobgroup_t *group = thrmgr_group_new();
    tally_t tally = {0};
    size_t before = 0;
    for (int round = 0; round < POOLS; round++) {
        if (round == 10) before = mallinfo2().uordblks;
        threadpool_t *pool = pool_new(1, 8);
        submit_times(pool, in_group(group, tally_job(&tally)), 3);
        if (round % 2) assert_int_equal(thrmgr_group_wait(group, THRMGR_FOREVER), 0);
        thrmgr_destroy(pool);
    }
    assert_true(mallinfo2().uordblks <= before + SLACK);

    threadpool_t *pool = pool_new(1, 8);
    gate_t gate = {0};
    hold_workers(pool, &gate, 1);
    submit_times(pool, in_group(group, tally_job(&tally)), 2);
    assert_int_equal(thrmgr_group_wait(group, 0), EAGAIN);
    thrmgr_group_terminate(group);
    assert_int_equal(thrmgr_group_wait(group, 0), 0);
    assert_tally(&tally, 3 * POOLS, 2);
    gate_open(&gate);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
}

TEST(a_group_can_be_released_the_moment_its_wait_ends) {
    threadpool_t *pool = pool_new(2, 8);
    tally_t tally = {0};
    for (int round = 0; round < 2000; round++) {
        jobgroup_t *group = thrmgr_group_new();
        submit_times(pool, in_group(group, tally_job(&tally)), 2);
        assert_int_equal(thrmgr_group_wait(group, THRMGR_FOREVER), 0);
        thrmgr_group_release(group);
    }
    assert_tally(&tally, 4000, 0);
    thrmgr_destroy(pool);
}

TEST(a_released_group_lives_until_its_last_job_ends) {
    threadpool_t *pool = pool_new(1, 8);
    jobgroup_t *group = thrmgr_group_new();
    tally_t tally = {0};
    actor_t member = {0};
    actor_start_job(&member, pool, group);
    thrmgr_group_release(group);
    assert_int_equal(actor_do(&member, call_submit(pool, in_group(group, tally_job(&tally)), 0)),
                     0);
    assert_false(actor_do(&member, call_cancelled()));
    actor_finish(&member);
    thrmgr_destroy(pool);
    assert_tally(&tally, 1, 0);
}

TEST(a_group_outlives_the_pools_that_it_used) {
    jobgroup_t *group = thrmgr_group_new();
    tally_t tally = {0};
    for (int round = 0; round < 3; round++) {
        threadpool_t *pool = pool_new(2, 8);
        submit(pool, in_group(group, tally_job(&tally)));
        thrmgr_destroy(pool);
        assert_int_equal(thrmgr_group_wait(group, 0), 0);
    }
    thrmgr_group_terminate(group);
    thrmgr_group_release(group);
    assert_tally(&tally, 3, 0);
}

TEST(terminate_drops_the_groups_queued_jobs_in_every_pool_at_once) {
    threadpool_t *pools[] = {pool_new(1, 16), pool_new(1, 16)};
    jobgroup_t *group = thrmgr_group_new();
    tally_t members = {0};
    tally_t others = {0};
    actor_t running[2] = {0};
    const thrmgr_job_t member = in_group(group, tally_job(&members));
    for (int i = 0; i < 2; i++) {
        actor_start_job(&running[i], pools[i], i == 0 ? group : NULL);
        submit(pools[i], tally_job(&others));
        submit(pools[i], member);
        submit(pools[i], in_bulk(member));
        assert_int_equal(actor_do(&running[i], call_submit(pools[i], member, 0)), 0);
        submit(pools[i], in_bulk(tally_job(&others)));
    }
    thrmgr_group_terminate(group);
    thrmgr_group_terminate(group);
    assert_tally(&members, 0, 6);
    assert_true(thrmgr_group_need_terminate(group));
    assert_int_equal(thrmgr_group_wait(group, 0), EAGAIN);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(stats_of(pools[i]).queued_single, 1);
        assert_int_equal(stats_of(pools[i]).queued_bulk, 1);
        assert_int_equal(stats_of(pools[i]).dropped, 3);
        assert_int_equal(try_submit(pools[i], member), ECANCELED);
        assert_int_equal(actor_do(&running[i], call_submit(pools[i], member, 0)), ECANCELED);
        assert_int_equal(actor_do(&running[i], call_cancelled()), i == 0);
        actor_finish(&running[i]);
        thrmgr_destroy(pools[i]);
    }
    assert_int_equal(thrmgr_group_wait(group, 0), 0);
    thrmgr_group_release(group);
    assert_tally(&members, 0, 6);
    assert_tally(&others, 4, 0);
}

TEST(terminate_gives_back_the_room_of_a_stuck_pool_time_after_time) {
    threadpool_t *pool = pool_new(1, 10);
    gate_t gate = {0};
    tally_t tally = {0};
    hold_workers(pool, &gate, 1);
    submit(pool, tally_job(&tally)); /* stays at the head of its lane throughout */
    for (int round = 0; round < 1500; round++) {
        jobgroup_t *group = thrmgr_group_new();
        const thrmgr_job_t job = in_group(group, tally_job(&tally));
        for (int i = 0; i < 8; i++)
            assert_int_equal(try_submit(pool, i < 5 ? in_bulk(job) : job), 0);
        assert_int_equal(try_submit(pool, job), EAGAIN);
        thrmgr_group_terminate(group);
        thrmgr_group_release(group);
    }
    gate_open(&gate);
    thrmgr_destroy(pool);
    assert_tally(&tally, 1, 1500 * 8);
}

TEST(terminate_releases_its_waiter_and_lets_a_blocked_producer_in) {
    threadpool_t *pool = pool_new(1, 2);
    jobgroup_t *group = thrmgr_group_new();
    gate_t gate = {0};
    tally_t tally = {0};
    actor_t waiter = {0};
    actor_t producer = {0};
    hold_workers(pool, &gate, 1);
    submit(pool, in_group(group, tally_job(&tally)));
    actor_start_thread(&waiter);
    actor_start_thread(&producer);
    actor_block_in(&waiter, call_group_wait(group, THRMGR_FOREVER));
    actor_block_in(&producer, call_submit(pool, tally_job(&tally), THRMGR_FOREVER));
    thrmgr_group_terminate(group);
    assert_int_equal(actor_finish(&waiter), 0);
    assert_int_equal(actor_finish(&producer), 0);
    gate_open(&gate);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
    assert_tally(&tally, 1, 1);
}

TEST(terminate_refuses_a_submit_to_the_group_that_waits_for_room) {
    threadpool_t *pool = pool_new(1, 1);
    jobgroup_t *group = thrmgr_group_new();
    gate_t gate = {0};
    tally_t tally = {0};
    actor_t producer = {0};
    hold_workers(pool, &gate, 1);
    actor_start_thread(&producer);
    actor_block_in(&producer,
                   call_submit(pool, in_group(group, tally_job(&tally)), THRMGR_FOREVER));
    thrmgr_group_terminate(group);
    assert_int_equal(actor_finish(&producer), ECANCELED);
    gate_open(&gate);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
    assert_tally(&tally, 0, 0);
}

static int submit_until_cancelled(const call_t *call) {
    int accepted = 0;
    while (thrmgr_submit(call->pool, &call->job, THRMGR_FOREVER) == 0) accepted++;
    return accepted;
}

/* Both workers are held, so a job that slips past terminate would keep the wait from ending. */
TEST(no_job_slips_past_a_terminate_that_races_its_submit) {
    threadpool_t *pool = pool_new(2, 300);
    actor_t producers[2] = {0};
    gate_t gate = {0};
    hold_workers(pool, &gate, 1);
    actor_start_job(&producers[0], pool, NULL);
    actor_start_thread(&producers[1]);
    for (int round = 0; round < 200; round++) {
        jobgroup_t *group = thrmgr_group_new();
        tally_t tally = {0};
        const call_t flood = {.make = submit_until_cancelled,
                              .pool = pool,
                              .job = in_group(group, tally_job(&tally))};
        actor_begin(&producers[round % 2], flood);
        counter_wait(&producers[round % 2].entered, round / 2 + 1);
        thrmgr_group_terminate(group);
        const int accepted = actor_result(&producers[round % 2]);
        assert_int_equal(thrmgr_group_wait(group, THRMGR_FOREVER), 0);
        assert_tally(&tally, 0, accepted);
        thrmgr_group_release(group);
    }
    gate_open(&gate);
    actor_finish(&producers[0]);
    actor_finish(&producers[1]);
    thrmgr_destroy(pool);
}

TEST(cancelled_speaks_of_the_innermost_job_alone) {
    for (int terminated = 0; terminated < 2; terminated++) {
        threadpool_t *pool = pool_new(1, 8);
        jobgroup_t *groups[] = {thrmgr_group_new(), thrmgr_group_new()};
        actor_t outer = {0};
        actor_t inner = {0};
        actor_t next = {0};
        actor_start_job(&outer, pool, groups[0]);
        submit(pool, in_group(groups[1], actor_job(&inner)));
        actor_begin(&outer, call_group_wait(groups[1], THRMGR_FOREVER));
        actor_wait_started(&inner);
        thrmgr_group_terminate(groups[terminated]);
        assert_int_equal(actor_do(&inner, call_cancelled()), terminated == 1);
        actor_finish(&inner);
        assert_int_equal(actor_do(&outer, call_cancelled()), terminated == 0);
        actor_finish(&outer);
        actor_start_job(&next, pool, NULL);
        assert_false(actor_do(&next, call_cancelled()));
        actor_finish(&next);
        thrmgr_destroy(pool);
        thrmgr_group_release(groups[0]);
        thrmgr_group_release(groups[1]);
    }
}

TEST(a_job_run_in_place_of_a_submit_belongs_to_its_group) {
    threadpool_t *pool = pool_new(1, 1);
    jobgroup_t *group = thrmgr_group_new();
    actor_t outer = {0};
    actor_t inner = {0};
    actor_start_job(&outer, pool, NULL);
    actor_begin(&outer, call_submit(pool, in_group(group, actor_job(&inner)), THRMGR_FOREVER));
    actor_wait_started(&inner);
    assert_int_equal(thrmgr_group_wait(group, 0), EAGAIN);
    thrmgr_group_terminate(group);
    assert_true(actor_do(&inner, call_cancelled()));
    actor_finish(&inner);
    assert_int_equal(actor_finish(&outer), 0);
    assert_int_equal(thrmgr_group_wait(group, 0), 0);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
