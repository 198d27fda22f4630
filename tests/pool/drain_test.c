/* Waiting for a pool to go quiet. */
#include "support/support.h"

TEST(draining_a_quiet_pool_returns_at_once) {
    threadpool_t *pool = pool_from((thrmgr_config_t){.idle_timeout_ms = LONG_MS});
    assert_int_equal(thrmgr_drain(pool, 0), 0);
    submit(pool, job_of(do_nothing, NULL));
    WAIT_UNTIL(stats_of(pool).completed == 1 && stats_of(pool).threads_idle > 0);
    assert_int_equal(thrmgr_drain(pool, 0), 0);
    assert_int_equal(thrmgr_drain(pool, THRMGR_FOREVER), 0);
    thrmgr_wait_for_threads(pool);
    thrmgr_destroy(pool);
}

TEST(a_drain_that_gives_up_leaves_the_pool_open) {
    threadpool_t *pool = pool_new(1, 8);
    gate_t gate = {0};
    tally_t tally = {0};
    hold_workers(pool, &gate, 1);
    assert_int_equal(thrmgr_drain(pool, 0), EAGAIN);
    assert_int_equal(thrmgr_drain(pool, SHORT_MS), ETIMEDOUT);
    submit(pool, in_bulk(tally_job(&tally)));
    gate_open(&gate);
    assert_int_equal(thrmgr_drain(pool, LONG_MS), 0);
    assert_tally(&tally, 1, 0);
    thrmgr_destroy(pool);
}

static void increment(void *number) { ++*(int *)number; }

TEST(a_drain_sees_what_every_earlier_job_wrote) {
    threadpool_t *pool = pool_new(3, 8);
    int number = 0;
    for (int i = 1; i <= 3000; i++) {
        submit(pool, i % 2 ? job_of(increment, &number) : in_bulk(job_of(increment, &number)));
        drain(pool);
        assert_int_equal(number, i);
    }
    thrmgr_destroy(pool);
}

TEST(a_job_submitted_during_a_drain_runs_and_is_waited_for) {
    threadpool_t *pool = pool_new(2, 8);
    gate_t first = {0};
    gate_t second = {0};
    actor_t drainers[5] = {0};
    hold_workers(pool, &first, 1);
    for (int i = 0; i < COUNT_OF(drainers); i++) {
        actor_start_thread(&drainers[i]);
        actor_block_in(&drainers[i], call_drain(pool, i % 2 ? LONG_MS : THRMGR_FOREVER));
    }
    hold_workers(pool, &second, 1);
    gate_open(&first);
    WAIT_UNTIL(stats_of(pool).completed == 1);
    for (int i = 0; i < COUNT_OF(drainers); i++) assert_true(actor_is_blocked(&drainers[i]));
    gate_open(&second);
    for (int i = 0; i < COUNT_OF(drainers); i++) assert_int_equal(actor_finish(&drainers[i]), 0);
    thrmgr_destroy(pool);
}

static int drain_until_told(const call_t *call) {
    while (counter_get(call->arg) == 0) {
        thrmgr_wait_for_threads(call->pool);
        pause_briefly();
    }
    return 0;
}

TEST(no_dispatch_is_lost_to_a_thread_that_keeps_draining) {
    threadpool_t *pool = thrmgr_new(3, 30, 6, counter_job);
    counter_t ran = {0};
    counter_t stop = {0};
    actor_t drainer = {0};
    actor_start_thread(&drainer);
    actor_begin(&drainer, (call_t){.make = drain_until_told, .pool = pool, .arg = &stop});
    for (int i = 1; i <= 3000; i++) {
        assert_int_equal(thrmgr_dispatch(pool, &ran), 1);
        if (i % 3 == 0) counter_wait(&ran, i);
    }
    counter_add(&stop, 1);
    actor_finish(&drainer);
    thrmgr_destroy(pool);
    assert_int_equal(counter_get(&ran), 3000);
}

TEST(a_drain_ends_when_the_pool_is_closed_or_destroyed_and_its_work_is_over) {
    for (int discard = 0; discard < 2; discard++) {
        threadpool_t *pool = pool_new(1, 8);
        gate_t gate = {0};
        tally_t tally = {0};
        actor_t drainer = {0};
        hold_workers(pool, &gate, 1);
        submit_times(pool, tally_job(&tally), 3);
        actor_start_thread(&drainer);
        actor_block_in(&drainer, call_drain(pool, THRMGR_FOREVER));
        assert_int_equal(thrmgr_close(pool, discard ? THRMGR_DISCARD : THRMGR_FINISH), 0);
        assert_true(actor_is_blocked(&drainer));
        gate_open(&gate);
        thrmgr_destroy(pool);
        assert_int_equal(actor_finish(&drainer), 0);
        assert_tally(&tally, discard ? 0 : 3, discard ? 3 : 0);
    }
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
