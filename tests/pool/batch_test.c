/* A batch is accepted as a prefix. */
#include "support/support.h"

enum { LENGTH = 10 };

typedef struct batch {
    thrmgr_job_t jobs[LENGTH];
    tally_t tallies[LENGTH];
    size_t accepted;
} batch_t;

static void batch_init(batch_t *batch) {
    *batch = (batch_t){.accepted = SIZE_MAX};
    for (int i = 0; i < LENGTH; i++) batch->jobs[i] = tally_job(&batch->tallies[i]);
}

static int batch_submit(threadpool_t *pool, batch_t *batch, int timeout_ms) {
    return thrmgr_submit_batch(pool, batch->jobs, LENGTH, timeout_ms, &batch->accepted);
}

static int make_batch_submit(const call_t *call) {
    return batch_submit(call->pool, call->arg, THRMGR_FOREVER);
}

static call_t call_batch(threadpool_t *pool, batch_t *batch) {
    return (call_t){.make = make_batch_submit, .pool = pool, .arg = batch};
}

static void assert_prefix(const batch_t *batch, int length, int runs, int drops) {
    assert_int_equal(batch->accepted, length);
    for (int i = 0; i < LENGTH; i++) {
        assert_tally(&batch->tallies[i], i < length ? runs : 0, i < length ? drops : 0);
    }
}

/* Submits to a pool whose only worker is held, and checks that just the prefix runs. */
static void expect_prefix(int queue_max, batch_t *batch, int timeout_ms, int answer, int length) {
    threadpool_t *pool = pool_new(1, queue_max);
    gate_t gate = {0};
    hold_workers(pool, &gate, 1);
    assert_int_equal(batch_submit(pool, batch, timeout_ms), answer);
    gate_open(&gate);
    thrmgr_destroy(pool);
    assert_prefix(batch, length, 1, 0);
}

TEST(a_batch_that_just_fits_is_accepted_whole) {
    batch_t batch;
    batch_init(&batch);
    expect_prefix(LENGTH + 1, &batch, 0, 0, LENGTH);
}

TEST(a_batch_that_does_not_fit_is_accepted_up_to_the_bound) {
    batch_t batch;
    batch_init(&batch);
    expect_prefix(5, &batch, 0, EAGAIN, 4);
    batch_init(&batch);
    expect_prefix(5, &batch, SHORT_MS, ETIMEDOUT, 4);
    batch_init(&batch);
    expect_prefix(1, &batch, 0, EAGAIN, 0);
}

TEST(a_batch_does_not_skip_a_bulk_job_that_has_no_room) {
    batch_t batch;
    batch_init(&batch);
    for (int i = 1; i <= 5; i++) batch.jobs[i].lane = THRMGR_BULK;
    expect_prefix(9, &batch, 0, EAGAIN, 5);
}

TEST(a_batch_stops_at_a_bad_job) {
    threadpool_t *pool = pool_new(2, 32);
    batch_t batch;
    batch_init(&batch);
    batch.jobs[6].run = NULL;
    assert_int_equal(batch_submit(pool, &batch, THRMGR_FOREVER), EINVAL);
    thrmgr_destroy(pool);
    assert_prefix(&batch, 6, 1, 0);
}

TEST(a_batch_stops_at_a_terminated_group) {
    jobgroup_t *group = thrmgr_group_new();
    batch_t batch;
    batch_init(&batch);
    thrmgr_group_terminate(group);
    batch.jobs[3].group = group;
    expect_prefix(32, &batch, THRMGR_FOREVER, ECANCELED, 3);
    thrmgr_group_release(group);
}

TEST(a_batch_may_be_longer_than_the_queue) {
    threadpool_t *pool = pool_new(2, 1);
    batch_t batch;
    batch_init(&batch);
    assert_int_equal(batch_submit(pool, &batch, THRMGR_FOREVER), 0);
    thrmgr_destroy(pool);
    assert_prefix(&batch, LENGTH, 1, 0);
}

TEST(an_empty_batch_is_accepted) {
    threadpool_t *pool = pool_new(1, 1);
    batch_t batch;
    batch_init(&batch);
    assert_int_equal(thrmgr_submit_batch(pool, batch.jobs, 0, 0, &batch.accepted), 0);
    thrmgr_destroy(pool);
    assert_prefix(&batch, 0, 0, 0);
}

TEST(a_batch_gets_a_worker_for_each_job) {
    threadpool_t *pool = pool_new(LENGTH, LENGTH);
    for (int round = 0; round < 2; round++) { /* new workers, then idle ones */
        gate_t gate = {0};
        batch_t batch;
        for (int i = 0; i < LENGTH; i++) batch.jobs[i] = job_of(gate_pass, &gate);
        assert_int_equal(batch_submit(pool, &batch, 0), 0);
        counter_wait(&gate.arrived, LENGTH);
        gate_open(&gate);
        drain(pool);
        WAIT_UNTIL(stats_of(pool).threads_idle == LENGTH);
    }
    thrmgr_destroy(pool);
}

TEST(a_group_counts_only_the_accepted_part_of_a_batch) {
    jobgroup_t *groups[] = {thrmgr_group_new(), thrmgr_group_new()};
    batch_t batch;
    batch_init(&batch);
    for (int i = 0; i < LENGTH; i++) batch.jobs[i].group = groups[i / 3 % 2];
    expect_prefix(6, &batch, 0, EAGAIN, 5);
    for (int i = 0; i < COUNT_OF(groups); i++) {
        assert_int_equal(thrmgr_group_wait(groups[i], 0), 0);
        thrmgr_group_release(groups[i]);
    }
}

TEST(discard_drops_the_prefix_of_a_blocked_batch_and_refuses_the_rest) {
    threadpool_t *pool = pool_new(1, 4);
    gate_t gate = {0};
    actor_t producer = {0};
    batch_t batch;
    batch_init(&batch);
    hold_workers(pool, &gate, 1);
    actor_start_thread(&producer);
    actor_block_in(&producer, call_batch(pool, &batch));
    assert_int_equal(thrmgr_close(pool, THRMGR_DISCARD), 0);
    assert_int_equal(actor_finish(&producer), ESHUTDOWN);
    gate_open(&gate);
    thrmgr_destroy(pool);
    assert_prefix(&batch, 3, 0, 1);
}

TEST(destroy_waits_for_a_blocked_batch_to_leave) {
    threadpool_t *pool = pool_new(1, 4);
    gate_t gate = {0};
    actor_t producer = {0};
    actor_t destroyer = {0};
    batch_t batch;
    batch_init(&batch);
    hold_workers(pool, &gate, 1);
    actor_start_thread(&producer);
    actor_start_thread(&destroyer);
    actor_block_in(&producer, call_batch(pool, &batch));
    actor_block_in(&destroyer, call_destroy(pool));
    gate_open(&gate);
    actor_finish(&destroyer);
    assert_int_equal(actor_finish(&producer), ESHUTDOWN);
    assert_prefix(&batch, 3, 1, 0);
}

TEST(a_job_can_submit_a_long_batch_into_its_own_full_pool) {
    threadpool_t *pool = pool_new(1, 3);
    actor_t job = {0};
    batch_t batch;
    batch_init(&batch);
    actor_start_job(&job, pool, NULL);
    actor_begin(&job, call_batch(pool, &batch));
    assert_int_equal(actor_finish(&job), 0);
    thrmgr_destroy(pool);
    assert_prefix(&batch, LENGTH, 1, 0);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
