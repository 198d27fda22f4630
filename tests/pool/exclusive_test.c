/* Exclusive mode, alone and with groups, full queues and closing. */
#include "support/support.h"

static void begin(threadpool_t *pool) {
    assert_int_equal(thrmgr_exclusive_begin(pool, THRMGR_FOREVER), 0);
}

static void end(threadpool_t *pool) { assert_int_equal(thrmgr_exclusive_end(pool), 0); }

static call_t call_begin(threadpool_t *pool) { return call_exclusive_begin(pool, THRMGR_FOREVER); }

/* Runs a scenario with a plain thread as the requester, and then with a job. The pool has `threads`
 * workers and `room` places besides those that the requester takes. */
static void with_each_requester(int threads, int room,
                                void (*scenario)(threadpool_t *, actor_t *)) {
    for (int is_job = 0; is_job < 2; is_job++) {
        threadpool_t *pool = pool_new(threads + is_job, room + is_job);
        actor_t requester = {0};
        if (is_job) actor_start_job(&requester, pool, NULL);
        if (!is_job) actor_start_thread(&requester);
        scenario(pool, &requester);
        actor_finish(&requester);
        thrmgr_destroy(pool);
    }
}

static void end_and_expect_runs(threadpool_t *pool, actor_t *holder, tally_t *tally, int runs) {
    assert_tally(tally, 0, 0);
    assert_int_equal(actor_do(holder, call_exclusive_end(pool)), 0);
    counter_wait(&tally->ran, runs);
    assert_tally(tally, runs, 0);
}

static void wait_for_running_jobs(threadpool_t *pool, actor_t *requester) {
    tally_t tally = {0};
    actor_t jobs[2] = {0};
    actor_start_job(&jobs[0], pool, NULL);
    actor_start_job(&jobs[1], pool, NULL);
    actor_block_in(requester, call_begin(pool));
    submit(pool, tally_job(&tally));
    actor_finish(&jobs[0]);
    WAIT_UNTIL(stats_of(pool).completed == 1);
    assert_true(actor_is_blocked(requester));
    actor_finish(&jobs[1]);
    assert_int_equal(actor_result(requester), 0);
    submit(pool, in_bulk(tally_job(&tally)));
    outlast_a_short_timeout();
    end_and_expect_runs(pool, requester, &tally, 2);
}

TEST(begin_waits_for_the_running_jobs_and_none_starts_until_end) {
    with_each_requester(3, 8, wait_for_running_jobs);
}

static void resume_at_full_width(threadpool_t *pool, actor_t *requester) {
    gate_t gate = {0};
    assert_int_equal(actor_do(requester, call_exclusive_begin(pool, 0)), 0);
    submit_times(pool, job_of(gate_pass, &gate), 4);
    assert_int_equal(actor_do(requester, call_exclusive_end(pool)), 0);
    counter_wait(&gate.arrived, 4);
    gate_open(&gate);
    WAIT_UNTIL(stats_of(pool).completed == 4);
}

TEST(end_finds_a_worker_for_each_job_that_was_held_back) {
    with_each_requester(4, 8, resume_at_full_width);
}

/* The running job stands for one that needs a lock which the requester holds. */
static void give_up(threadpool_t *pool, actor_t *requester) {
    counter_t ran = {0};
    actor_t job = {0};
    actor_start_job(&job, pool, NULL);
    assert_int_equal(actor_do(requester, call_exclusive_begin(pool, 0)), EAGAIN);
    actor_begin(requester, call_exclusive_begin(pool, 2 * SHORT_MS));
    actor_is_blocked(requester);
    submit(pool, job_of(counter_job, &ran));
    assert_int_equal(actor_result(requester), ETIMEDOUT);
    counter_wait(&ran, 1);
    assert_int_equal(actor_do(requester, call_exclusive_end(pool)), EPERM);
    actor_finish(&job);
    assert_int_equal(actor_do(requester, call_exclusive_begin(pool, LONG_MS)), 0);
    assert_int_equal(actor_do(requester, call_exclusive_end(pool)), 0);
}

TEST(after_a_timeout_the_pool_carries_on) { with_each_requester(2, 8, give_up); }

static void turn_others_away(threadpool_t *pool, actor_t *requester) {
    tally_t tally = {0};
    actor_t job = {0};
    actor_start_job(&job, pool, NULL);
    actor_block_in(requester, call_begin(pool));
    assert_int_equal(thrmgr_exclusive_begin(pool, THRMGR_FOREVER), EBUSY);
    assert_int_equal(thrmgr_exclusive_end(pool), EPERM);
    actor_begin(&job, call_begin(pool));
    assert_int_equal(actor_finish(&job), EBUSY);
    assert_int_equal(actor_result(requester), 0);
    assert_int_equal(actor_do(requester, call_begin(pool)), EBUSY);
    assert_int_equal(thrmgr_exclusive_begin(pool, 0), EBUSY);
    assert_int_equal(thrmgr_exclusive_end(pool), EPERM);
    submit(pool, tally_job(&tally));
    end_and_expect_runs(pool, requester, &tally, 1);
    assert_int_equal(actor_do(requester, call_exclusive_end(pool)), EPERM);
}

TEST(a_second_request_is_busy_and_only_the_holder_can_end) {
    with_each_requester(1, 8, turn_others_away);
}

static void wait_as_holder(threadpool_t *pool, actor_t *holder) {
    jobgroup_t *group = thrmgr_group_new();
    tally_t tally = {0};
    actor_t producer = {0};
    const thrmgr_job_t job = in_group(group, tally_job(&tally));
    assert_int_equal(actor_do(holder, call_begin(pool)), 0);
    assert_int_equal(actor_do(holder, call_group_wait(group, THRMGR_FOREVER)), 0);
    assert_int_equal(actor_do(holder, call_submit(pool, job, THRMGR_FOREVER)), 0);
    assert_int_equal(try_submit(pool, job), 0);
    assert_int_equal(try_submit(pool, job), EAGAIN);
    assert_int_equal(actor_do(holder, call_submit(pool, job, THRMGR_FOREVER)), EDEADLK);
    assert_int_equal(actor_do(holder, call_group_wait(group, THRMGR_FOREVER)), EDEADLK);
    assert_int_equal(actor_do(holder, call_drain(pool, THRMGR_FOREVER)), EDEADLK);
    actor_start_thread(&producer);
    actor_block_in(&producer, call_submit(pool, job, THRMGR_FOREVER));
    end_and_expect_runs(pool, holder, &tally, 3);
    assert_int_equal(actor_finish(&producer), 0);
    thrmgr_group_release(group);
}

TEST(work_is_accepted_up_to_the_bound_and_the_holder_cannot_wait_for_it) {
    with_each_requester(2, 2, wait_as_holder);
}

static void let_a_parent_finish(threadpool_t *pool, actor_t *requester) {
    jobgroup_t *group = thrmgr_group_new();
    tally_t children = {0};
    tally_t unrelated = {0};
    actor_t parent = {0};
    const thrmgr_job_t child = in_group(group, tally_job(&children));
    actor_start_job(&parent, pool, NULL);
    actor_block_in(requester, call_begin(pool));
    submit(pool, tally_job(&unrelated));
    submit(pool, child);
    for (int i = 0; i < 10; i++) { /* more than the queue holds */
        assert_int_equal(actor_do(&parent, call_submit(pool, child, THRMGR_FOREVER)), 0);
    }
    assert_int_equal(actor_do(&parent, call_group_wait(group, THRMGR_FOREVER)), 0);
    assert_tally(&children, 11, 0);
    assert_true(actor_is_blocked(requester));
    actor_finish(&parent);
    assert_int_equal(actor_result(requester), 0);
    end_and_expect_runs(pool, requester, &unrelated, 1);
    thrmgr_group_release(group);
}

TEST(while_a_request_is_pending_only_needed_jobs_start) {
    with_each_requester(3, 6, let_a_parent_finish);
}

static void stop_the_room_maker(threadpool_t *pool, actor_t *requester) {
    tally_t queued = {0};
    counter_t ran = {0};
    actor_t submitter = {0};
    actor_t other = {0};
    actor_start_job(&submitter, pool, NULL);
    actor_start_job(&other, pool, NULL);
    submit_times(pool, in_bulk(tally_job(&queued)), 3);
    actor_block_in(&submitter,
                   call_submit(pool, in_bulk(job_of(counter_job, &ran)), THRMGR_FOREVER));
    actor_block_in(requester, call_begin(pool));
    actor_finish(&other);
    assert_int_equal(actor_finish(&submitter), 0);
    assert_int_equal(actor_result(requester), 0);
    assert_int_equal(actor_do(requester, call_exclusive_end(pool)), 0);
    counter_wait(&queued.ran, 3);
    counter_wait(&ran, 1);
}

TEST(a_job_that_waits_for_room_does_not_hold_up_a_request) {
    with_each_requester(2, 6, stop_the_room_maker);
}

static void reach_through_another_pool(threadpool_t *pool, actor_t *requester) {
    threadpool_t *other = pool_new(1, 4);
    jobgroup_t *group = thrmgr_group_new();
    tally_t tally = {0};
    actor_t job = {0};
    actor_t stranger = {0};
    actor_start_job(&job, pool, NULL);
    actor_start_job(&stranger, other, NULL);
    actor_block_in(requester, call_begin(pool));
    submit(pool, in_group(group, tally_job(&tally)));
    actor_block_in(&job, call_drain(other, THRMGR_FOREVER));
    actor_begin(&stranger, call_group_wait(group, THRMGR_FOREVER));
    /* The needed job starts, or one of the three waits is refused. */
    WAIT_UNTIL(actor_has_answered(&stranger) || actor_has_answered(&job) ||
               actor_has_answered(requester));
    const bool job_first = actor_has_answered(&job);
    actor_finish(job_first ? &job : &stranger);
    if (!job_first) actor_finish(&job);
    const int answer = actor_result(requester);
    assert_int_equal(actor_do(requester, call_exclusive_end(pool)), answer == 0 ? 0 : EPERM);
    if (job_first) actor_finish(&stranger);
    assert_int_equal(thrmgr_group_wait(group, THRMGR_FOREVER), 0);
    assert_tally(&tally, 1, 0);
    thrmgr_group_release(group);
    thrmgr_destroy(other);
}

TEST(a_request_does_not_deadlock_with_a_job_needed_by_way_of_another_pool) {
    with_each_requester(2, 8, reach_through_another_pool);
}

static void wait_for_a_job_that_needs_the_holder(threadpool_t *pool, actor_t *holder) {
    threadpool_t *other = pool_new(1, 4);
    jobgroup_t *group = thrmgr_group_new();
    tally_t tally = {0};
    actor_t stranger = {0};
    assert_int_equal(actor_do(holder, call_begin(pool)), 0);
    submit(pool, in_group(group, tally_job(&tally)));
    actor_start_job(&stranger, other, NULL);
    actor_block_in(&stranger, call_group_wait(group, THRMGR_FOREVER));
    actor_begin(holder, call_drain(other, THRMGR_FOREVER));
    WAIT_UNTIL(actor_has_answered(holder) || actor_has_answered(&stranger));
    const bool stranger_refused = actor_has_answered(&stranger); /* either wait may give way */
    if (stranger_refused) assert_int_equal(actor_finish(&stranger), EDEADLK);
    assert_int_equal(actor_result(holder), stranger_refused ? 0 : EDEADLK);
    end_and_expect_runs(pool, holder, &tally, 1);
    if (!stranger_refused) assert_int_equal(actor_finish(&stranger), 0);
    thrmgr_group_release(group);
    thrmgr_destroy(other);
}

TEST(a_cycle_from_the_holder_through_another_pool_to_queued_work_is_broken) {
    with_each_requester(1, 8, wait_for_a_job_that_needs_the_holder);
}

static void resize_and_cancel(threadpool_t *pool, actor_t *holder) {
    jobgroup_t *group = thrmgr_group_new();
    tally_t tally = {0};
    assert_int_equal(actor_do(holder, call_begin(pool)), 0);
    submit_times(pool, tally_job(&tally), 2);
    submit_times(pool, in_group(group, tally_job(&tally)), 3);
    assert_int_equal(thrmgr_resize(pool, 4, 4), 0);
    outlast_a_short_timeout();
    thrmgr_group_terminate(group);
    assert_tally(&tally, 0, 3);
    assert_int_equal(thrmgr_close(pool, THRMGR_DISCARD), 0);
    assert_tally(&tally, 0, 5);
    assert_int_equal(actor_do(holder, call_exclusive_end(pool)), 0);
    thrmgr_group_release(group);
}

TEST(resize_terminate_and_discard_work_in_exclusive_mode_and_start_nothing) {
    with_each_requester(1, 8, resize_and_cancel);
}

TEST(destroy_waits_for_the_holder_to_end) {
    threadpool_t *pool = pool_new(2, 8);
    tally_t tally = {0};
    actor_t holder = {0};
    actor_t destroyer = {0};
    actor_start_job(&holder, pool, NULL);
    assert_int_equal(actor_do(&holder, call_begin(pool)), 0);
    submit(pool, tally_job(&tally));
    actor_start_thread(&destroyer);
    actor_block_in(&destroyer, call_destroy(pool));
    outlast_a_short_timeout();
    end_and_expect_runs(pool, &holder, &tally, 1);
    actor_finish(&holder);
    actor_finish(&destroyer);
}

TEST(a_holder_outside_the_pool_can_destroy_it) {
    threadpool_t *pool = pool_new(2, 8);
    tally_t tally = {0};
    begin(pool);
    submit_times(pool, tally_job(&tally), 3);
    thrmgr_destroy(pool);
    assert_tally(&tally, 3, 0);
}

TEST(destroy_does_not_free_the_pool_under_a_pending_request) {
    threadpool_t *pool = pool_new(1, 8);
    actor_t job = {0};
    actor_t requester = {0};
    actor_t destroyer = {0};
    actor_start_job(&job, pool, NULL);
    actor_start_thread(&requester);
    actor_start_thread(&destroyer);
    actor_block_in(&requester, call_begin(pool));
    actor_block_in(&destroyer, call_destroy(pool));
    actor_finish(&job);
    const int answer = actor_result(&requester);
    assert_true(answer == 0 || answer == ESHUTDOWN);
    if (answer == 0) assert_int_equal(actor_do(&requester, call_exclusive_end(pool)), 0);
    actor_finish(&requester);
    actor_finish(&destroyer);
}

static void begin_and_return(void *pool) {
    EXPECT_EQ(thrmgr_exclusive_begin(pool, THRMGR_FOREVER), 0);
}

static void begin_and_exit_thread(void *pool) {
    begin_and_return(pool);
    pthread_exit(NULL);
}

TEST(a_job_that_returns_or_exits_its_thread_ends_exclusive_mode) {
    threadpool_t *pool = pool_new(1, 8);
    tally_t tally = {0};
    for (int i = 0; i < 4; i++) {
        submit(pool, job_of(i % 2 ? begin_and_exit_thread : begin_and_return, pool));
        submit(pool, tally_job(&tally));
    }
    thrmgr_destroy(pool);
    assert_tally(&tally, 4, 0);
}

TEST(a_job_of_another_pool_that_returns_ends_exclusive_mode) {
    threadpool_t *pool = pool_new(1, 8);
    threadpool_t *other = pool_new(1, 8);
    submit(other, job_of(begin_and_return, pool));
    drain(other);
    begin(pool);
    end(pool);
    thrmgr_destroy(other);
    thrmgr_destroy(pool);
}

TEST(begin_is_refused_if_a_running_job_waits_for_the_caller) {
    for (int way = 0; way < 4; way++) {
        const bool waiter_first = way % 2;
        threadpool_t *pool = pool_new(2, 8);
        threadpool_t *other = pool_new(1, 8);
        jobgroup_t *group = thrmgr_group_new();
        actor_t parent = {0};
        actor_t child = {0};
        actor_start_job(&parent, pool, NULL);
        actor_start_job(&child, way < 2 ? pool : other, group);
        if (waiter_first) {
            actor_block_in(&parent, call_group_wait(group, THRMGR_FOREVER));
            actor_begin(&child, call_begin(pool));
        } else {
            actor_block_in(&child, call_begin(pool));
            actor_begin(&parent, call_group_wait(group, THRMGR_FOREVER));
        }
        assert_int_equal(actor_finish(&child), EDEADLK);
        assert_int_equal(actor_finish(&parent), 0);
        thrmgr_group_release(group);
        thrmgr_destroy(other);
        thrmgr_destroy(pool);
    }
}

TEST(begin_is_refused_in_a_job_that_runs_inside_another) {
    threadpool_t *pool = pool_new(1, 8);
    jobgroup_t *group = thrmgr_group_new();
    actor_t parent = {0};
    actor_t child = {0};
    actor_start_job(&parent, pool, NULL);
    submit(pool, in_group(group, actor_job(&child)));
    actor_begin(&parent, call_group_wait(group, THRMGR_FOREVER));
    actor_begin(&child, call_begin(pool));
    assert_int_equal(actor_finish(&child), EDEADLK);
    assert_int_equal(actor_finish(&parent), 0);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
}

TEST(exclusive_mode_stops_one_pool_alone_and_a_thread_can_hold_two) {
    threadpool_t *pools[] = {pool_new(1, 8), pool_new(1, 8)};
    tally_t tally = {0};
    begin(pools[0]);
    assert_int_equal(thrmgr_drain(pools[0], THRMGR_FOREVER), 0);
    submit(pools[1], tally_job(&tally));
    drain(pools[1]);
    begin(pools[1]);
    for (int i = 0; i < 2; i++) submit(pools[i], tally_job(&tally));
    for (int i = 0; i < 2; i++) {
        assert_tally(&tally, 1 + i, 0);
        end(pools[i]);
        thrmgr_destroy(pools[i]);
    }
    assert_tally(&tally, 3, 0);
}

TEST(jobs_held_back_run_though_their_workers_have_timed_out) {
    threadpool_t *pool = pool_from((thrmgr_config_t){.max_threads = 2, .idle_timeout_ms = 1});
    counter_t ran = {0};
    submit(pool, job_of(counter_job, &ran));
    begin(pool);
    submit(pool, job_of(counter_job, &ran));
    outlast_a_short_timeout();
    end(pool);
    counter_wait(&ran, 2);
    thrmgr_destroy(pool);
}

/* Plain data that jobs read and holders write: TSan checks the ordering as well. */
typedef struct shared {
    threadpool_t *pool;
    int writes;
    bool torn;
    counter_t readers, holds, stop;
} shared_t;

static void read_shared(void *arg) {
    shared_t *shared = arg;
    counter_add(&shared->readers, 1);
    EXPECT(!shared->torn);
    counter_add(&shared->readers, -1);
}

static void write_shared(void *arg) {
    shared_t *shared = arg;
    const int answer = thrmgr_exclusive_begin(shared->pool, THRMGR_FOREVER);
    if (answer == EBUSY) return;
    EXPECT_EQ(answer, 0);
    shared->torn = true;
    counter_add(&shared->holds, 1);
    EXPECT_EQ(counter_get(&shared->readers), 0);
    shared->writes++;
    shared->torn = false;
    EXPECT_EQ(thrmgr_exclusive_end(shared->pool), 0);
}

static void submit_readers(void *arg) {
    shared_t *shared = arg;
    for (int i = 0; i < 10000; i++) {
        submit(shared->pool, job_of(i % 25 ? read_shared : write_shared, shared));
    }
    counter_add(&shared->stop, 1);
}

TEST(holders_and_jobs_never_overlap_under_load) {
    shared_t shared = {.pool = pool_new(4, 32)};
    actor_t producer = {0};
    actor_start_thread(&producer);
    actor_begin(&producer, call_function(submit_readers, &shared));
    while (counter_get(&shared.stop) == 0) {
        write_shared(&shared);
        pause_briefly();
    }
    actor_finish(&producer);
    thrmgr_destroy(shared.pool);
    assert_true(shared.writes > 0);
    assert_int_equal(shared.writes, counter_get(&shared.holds));
}

TEST(a_worker_kept_for_a_held_back_job_does_not_stop_and_start_over_and_over) {
    counter_t stops = {0};
    tally_t tally = {0};
    threadpool_t *pool = pool_from((thrmgr_config_t){
        .max_threads = 1, .idle_timeout_ms = 1, .on_thread_stop = counter_job, .context = &stops});
    begin(pool);
    submit(pool, tally_job(&tally));
    outlast_a_short_timeout();
    assert_in_range(counter_get(&stops), 0, 1);
    end(pool);
    thrmgr_destroy(pool);
    assert_tally(&tally, 1, 0);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
