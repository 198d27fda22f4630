/* The classic dispatch calls, and groups as reference counts. */
#include <limits.h>

#include "support/support.h"

/* What a dispatch carries. The handler passes the gate, then reports to the group. */
typedef struct request {
    jobgroup_t *group;
    enum thrmgr_exit code;
    gate_t *gate;
    counter_t handled, last;
} request_t;

static void handle(void *arg) {
    request_t *request = arg;
    if (request->gate != NULL) gate_pass(request->gate);
    counter_add(&request->handled, 1);
    if (thrmgr_group_finished(request->group, request->code)) counter_add(&request->last, 1);
}

static void dispatch(threadpool_t *pool, request_t *request, int bulk) {
    EXPECT_EQ(thrmgr_group_dispatch(pool, request->group, request, bulk), 1);
}

/* Answers 0 for a job accepted, and errno for one refused. */
static int make_dispatch(const call_t *call) {
    const int accepted = thrmgr_group_dispatch(call->pool, call->group, call->arg, 0);
    return accepted == 1 ? 0 : errno;
}

static call_t call_dispatch(threadpool_t *pool, request_t *request) {
    return (call_t){.make = make_dispatch, .pool = pool, .group = request->group, .arg = request};
}

typedef struct totals {
    unsigned ok, error, total;
} totals_t;

static int make_waitforall(const call_t *call) {
    totals_t *totals = call->arg;
    *totals = (totals_t){UINT_MAX, UINT_MAX, UINT_MAX};
    thrmgr_group_waitforall(call->group, &totals->ok, &totals->error, &totals->total);
    return 0;
}

static call_t call_waitforall(jobgroup_t *group, totals_t *totals) {
    return (call_t){.make = make_waitforall, .group = group, .arg = totals};
}

static void expect_totals(totals_t totals, unsigned ok, unsigned error, unsigned total) {
    EXPECT_EQ(totals.ok, ok);
    EXPECT_EQ(totals.error, error);
    EXPECT_EQ(totals.total, total);
}

static totals_t waitforall(jobgroup_t *group) {
    totals_t totals;
    const call_t call = call_waitforall(group, &totals);
    call.make(&call);
    return totals;
}

TEST(new_refuses_a_limit_below_one_or_no_handler) {
    static const int limits[][2] = {{0, 4}, {-1, 4}, {4, 0}, {4, -1}, {INT_MIN, INT_MIN}, {4, 4}};
    for (int i = 0; i < COUNT_OF(limits); i++) {
        capture_logs(THRMGR_LOG_DEBUG);
        errno = 0;
        assert_null(thrmgr_new(limits[i][0], 30, limits[i][1], i < 5 ? handle : NULL));
        assert_int_equal(errno, EINVAL);
        assert_true(captured(""));
    }
}

TEST(new_lowers_excessive_values_and_starts_no_thread) {
    threadpool_t *pool = thrmgr_new(INT_MAX, INT_MAX, INT_MAX, handle);
    request_t request = {0};
    assert_int_equal(stats_of(pool).max_threads, 32768);
    assert_int_equal(stats_of(pool).queue_max, 1 << 24);
    assert_int_equal(stats_of(pool).threads_started, 0);
    assert_int_equal(thrmgr_dispatch(pool, &request), 1);
    drain(pool);
    outlast_a_short_timeout();
    assert_int_equal(stats_of(pool).threads_reaped, 0);
    thrmgr_destroy(pool);
}

TEST(the_idle_timeout_is_in_seconds) {
    threadpool_t *pool = thrmgr_new(1, 10, 4, do_nothing);
    assert_int_equal(thrmgr_dispatch(pool, NULL), 1);
    drain(pool);
    outlast_a_short_timeout();
    assert_int_equal(stats_of(pool).threads_live, 1);
    thrmgr_destroy(pool);
}

TEST(an_idle_timeout_of_zero_or_less_reaps_at_once_and_strands_no_job) {
    static const int timeouts[] = {0, -1, INT_MIN};
    for (int i = 0; i < COUNT_OF(timeouts); i++) {
        threadpool_t *pool = thrmgr_new(1 + i, timeouts[i], 4, counter_job);
        counter_t ran = {0};
        for (int job = 1; job <= 150; job++) {
            assert_int_equal(thrmgr_dispatch(pool, &ran), 1);
            counter_wait(&ran, job);
            if (job % 30 == 0) WAIT_UNTIL(stats_of(pool).threads_live == 0);
        }
        thrmgr_destroy(pool);
    }
}

static counter_t null_payloads;

static void count_null_payload(void *arg) { counter_add(&null_payloads, arg == NULL); }

TEST(null_payloads_run_in_both_lanes_of_a_queue_of_one) {
    threadpool_t *pool = thrmgr_new(2, 30, 1, count_null_payload);
    for (int i = 0; i < 10; i++) {
        assert_int_equal(thrmgr_dispatch(pool, NULL), 1);
        assert_int_equal(thrmgr_group_dispatch(pool, NULL, NULL, 1), 1);
    }
    thrmgr_wait_for_threads(pool);
    assert_int_equal(counter_get(&null_payloads), 20);
    thrmgr_destroy(pool);
}

TEST(dispatch_picks_its_lane_and_waits_for_room) {
    threadpool_t *pool =
        pool_from((thrmgr_config_t){.max_threads = 1, .queue_max = 6, .handler = handle});
    gate_t gate = {0};
    request_t request = {0};
    actor_t producer = {0};
    hold_workers(pool, &gate, 1);
    assert_int_equal(thrmgr_dispatch(pool, &request), 1);
    dispatch(pool, &request, 0);
    dispatch(pool, &request, 1);
    dispatch(pool, &request, 2);
    dispatch(pool, &request, -1);
    assert_int_equal(stats_of(pool).queued_single, 2);
    assert_int_equal(stats_of(pool).queued_bulk, 3);
    actor_start_thread(&producer);
    actor_block_in(&producer, call_dispatch(pool, &request));
    gate_open(&gate);
    assert_int_equal(actor_finish(&producer), 0);
    thrmgr_destroy(pool);
    assert_int_equal(counter_get(&request.handled), 6);
}

TEST(a_refused_dispatch_sets_errno_and_takes_no_reference) {
    threadpool_t *no_handler = pool_new(1, 1);
    threadpool_t *pool = thrmgr_new(1, 30, 1, handle);
    gate_t gate = {0};
    request_t request = {.group = thrmgr_group_new()};
    actor_t producer = {0};
    actor_start_thread(&producer);
    assert_int_equal(actor_do(&producer, call_dispatch(NULL, &request)), EINVAL);
    assert_int_equal(actor_do(&producer, call_dispatch(no_handler, &request)), EINVAL);
    hold_workers(pool, &gate, 1);
    actor_block_in(&producer, call_dispatch(pool, &request));
    assert_int_equal(thrmgr_close(pool, THRMGR_FINISH), 0);
    assert_int_equal(actor_finish(&producer), ESHUTDOWN);
    assert_int_equal(thrmgr_dispatch(pool, &request), 0);
    assert_int_equal(errno, ESHUTDOWN);
    assert_int_equal(thrmgr_group_finished(request.group, EXIT_OK), 1);
    gate_open(&gate);
    thrmgr_destroy(pool);
    thrmgr_destroy(no_handler);
    assert_int_equal(counter_get(&request.handled), 0);
}

TEST(waitforall_counts_each_exit_code) {
    threadpool_t *pool = thrmgr_new(3, 30, 4, handle);
    jobgroup_t *group = thrmgr_group_new();
    request_t requests[] = {{.group = group, .code = EXIT_OK},
                            {.group = group, .code = EXIT_ERROR},
                            {.group = group, .code = EXIT_OTHER}};
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 700 * (i + 1); j++) dispatch(pool, &requests[i], j % 2);
    }
    expect_totals(waitforall(group), 700, 1400, 4200);
    thrmgr_destroy(pool);
    for (int i = 0; i < 3; i++) assert_int_equal(counter_get(&requests[i].last), 0);
}

TEST(an_unused_group_and_a_null_group_are_harmless) {
    expect_totals(waitforall(thrmgr_group_new()), 0, 0, 0);
    assert_int_equal(thrmgr_group_finished(thrmgr_group_new(), EXIT_OK), 1);
    assert_int_equal(thrmgr_group_finished(NULL, EXIT_ERROR), 1);
    expect_totals(waitforall(NULL), 0, 0, 0);
    thrmgr_group_waitforall(thrmgr_group_new(), NULL, NULL, NULL);
    thrmgr_group_terminate(NULL);
    assert_int_equal(thrmgr_group_need_terminate(NULL), 0);
    thrmgr_group_release(NULL);
}

TEST(exactly_one_caller_of_finished_is_the_last) {
    threadpool_t *pool = thrmgr_new(3, 30, 8, handle);
    for (int round = 0; round < 900; round++) { /* the owner goes first, last, or in a race */
        gate_t gate = {0};
        request_t request = {.group = thrmgr_group_new(), .gate = round % 3 == 0 ? &gate : NULL};
        for (int i = 0; i < 3; i++) dispatch(pool, &request, i % 2);
        if (round % 3 == 1) drain(pool);
        const int owner_was_last = thrmgr_group_finished(request.group, EXIT_OTHER);
        gate_open(&gate);
        drain(pool);
        if (round % 3 < 2) assert_int_equal(owner_was_last, round % 3);
        assert_int_equal(owner_was_last + counter_get(&request.last), 1);
    }
    thrmgr_destroy(pool);
}

TEST(the_pool_neither_finishes_a_classic_job_nor_waits_for_its_group) {
    threadpool_t *pool = thrmgr_new(2, 30, 8, do_nothing);
    jobgroup_t *group = thrmgr_group_new();
    totals_t totals;
    actor_t owner = {0};
    assert_int_equal(thrmgr_group_dispatch(pool, group, NULL, 0), 1);
    thrmgr_destroy(pool);
    actor_start_thread(&owner);
    actor_block_in(&owner, call_waitforall(group, &totals));
    assert_int_equal(thrmgr_group_finished(group, EXIT_ERROR), 0);
    actor_finish(&owner);
    expect_totals(totals, 0, 1, 1);
}

static void finish_then_carry_on(void *arg) {
    request_t *request = arg;
    thrmgr_group_finished(request->group, EXIT_OK);
    gate_pass(request->gate);
    EXPECT(!thrmgr_cancelled()); /* must not read the group, which is gone */
}

TEST(a_handler_can_carry_on_after_its_group_is_gone) {
    threadpool_t *pool = thrmgr_new(1, 30, 8, finish_then_carry_on);
    gate_t gate = {0};
    request_t request = {.group = thrmgr_group_new(), .gate = &gate};
    dispatch(pool, &request, 0);
    expect_totals(waitforall(request.group), 1, 0, 1);
    gate_open(&gate);
    thrmgr_destroy(pool);
}

TEST(classic_jobs_survive_terminate_and_discard) {
    threadpool_t *pool = thrmgr_new(1, 30, 16, handle);
    gate_t gate = {0};
    tally_t tally = {0};
    request_t grouped = {.group = thrmgr_group_new()};
    request_t plain = {0};
    hold_workers(pool, &gate, 1);
    for (int bulk = 0; bulk < 2; bulk++) {
        dispatch(pool, &grouped, bulk);
        submit(pool, bulk ? in_bulk(tally_job(&tally)) : tally_job(&tally));
        dispatch(pool, &plain, bulk);
    }
    thrmgr_group_terminate(grouped.group);
    assert_int_equal(thrmgr_group_need_terminate(grouped.group), 1);
    dispatch(pool, &grouped, 0);
    assert_int_equal(thrmgr_close(pool, THRMGR_DISCARD), 0);
    assert_tally(&tally, 0, 2);
    assert_int_equal(stats_of(pool).queued_single, 3);
    assert_int_equal(stats_of(pool).queued_bulk, 2);
    gate_open(&gate);
    expect_totals(waitforall(grouped.group), 3, 0, 3);
    thrmgr_destroy(pool);
    assert_int_equal(counter_get(&plain.handled), 2);
    assert_tally(&tally, 0, 2);
}

static int read_flag(void *flag) { return counter_get(flag); }

TEST(should_exit_asks_every_group_to_stop_yet_waitforall_still_waits) {
    threadpool_t *pool = thrmgr_new(1, 30, 8, handle);
    counter_t exiting = {0};
    gate_t gate = {0};
    request_t request = {.group = thrmgr_group_new(), .gate = &gate};
    totals_t totals;
    actor_t owner = {0};
    const thrmgr_hooks_t hooks = {
        .size = sizeof hooks, .context = &exiting, .should_exit = read_flag};
    assert_int_equal(thrmgr_set_hooks(&hooks), 0);
    assert_false(thrmgr_group_need_terminate(request.group));
    assert_false(thrmgr_group_need_terminate(NULL));
    counter_add(&exiting, 7);
    assert_true(thrmgr_group_need_terminate(request.group));
    assert_true(thrmgr_group_need_terminate(NULL));
    dispatch(pool, &request, 0);
    dispatch(pool, &request, 1);
    actor_start_thread(&owner);
    actor_block_in(&owner, call_waitforall(request.group, &totals));
    gate_open(&gate);
    actor_finish(&owner);
    expect_totals(totals, 2, 1, 2);
    assert_int_equal(thrmgr_set_hooks(NULL), 0);
    assert_false(thrmgr_group_need_terminate(NULL));
    thrmgr_destroy(pool);
}

TEST(the_first_job_decides_the_kind_of_a_group) {
    threadpool_t *pool = thrmgr_new(1, 30, 8, handle);
    request_t classic = {.group = thrmgr_group_new()};
    request_t modern = {.group = thrmgr_group_new()};
    tally_t tally = {0};
    dispatch(pool, &classic, 0);
    submit(pool, in_group(modern.group, tally_job(&tally)));
    drain(pool);
    assert_int_equal(try_submit(pool, in_group(classic.group, tally_job(&tally))), EINVAL);
    assert_int_equal(thrmgr_group_dispatch(pool, modern.group, &modern, 0), 0);
    assert_int_equal(errno, EINVAL);
    expect_totals(waitforall(classic.group), 1, 0, 1);
    assert_int_equal(thrmgr_group_wait(modern.group, 0), 0);
    thrmgr_group_release(modern.group);
    thrmgr_destroy(pool);
    assert_tally(&tally, 1, 0);
}

TEST(a_refused_job_does_not_decide_the_kind_of_a_group) {
    threadpool_t *pool = thrmgr_new(1, 30, 1, handle);
    gate_t gate = {0};
    request_t request = {.group = thrmgr_group_new()};
    hold_workers(pool, &gate, 1);
    assert_int_equal(try_submit(pool, in_group(request.group, job_of(do_nothing, NULL))), EAGAIN);
    gate_open(&gate);
    assert_int_equal(thrmgr_group_dispatch(pool, request.group, &request, 0), 1);
    expect_totals(waitforall(request.group), 1, 0, 1);
    thrmgr_destroy(pool);
}

typedef struct scan {
    threadpool_t *pool;
    gate_t gate;
} scan_t;

static void scan_directory(void *arg) {
    scan_t *scan = arg;
    jobgroup_t *files = thrmgr_group_new();
    gate_pass(&scan->gate);
    for (int i = 0; i < 40; i++) EXPECT_EQ(thrmgr_group_dispatch(scan->pool, files, files, 1), 1);
    expect_totals(waitforall(files), 40, 0, 40);
}

static void scan_file(void *group) { EXPECT_EQ(thrmgr_group_finished(group, EXIT_OK), 0); }

TEST(scans_on_every_worker_finish_whether_or_not_the_pool_is_closing) {
    static const int shapes[][2] = {{1, 1}, {1, 100}, {4, 4}, {4, 8}, {10, 100}};
    for (int i = 0; i < 2 * COUNT_OF(shapes); i++) {
        const int threads = shapes[i / 2][0];
        scan_t scan = {.pool = thrmgr_new(threads, 30, shapes[i / 2][1], scan_file)};
        submit_times(scan.pool, job_of(scan_directory, &scan), threads);
        counter_wait(&scan.gate.arrived, threads);
        if (i % 2) assert_int_equal(thrmgr_close(scan.pool, THRMGR_FINISH), 0);
        gate_open(&scan.gate);
        thrmgr_wait_for_threads(scan.pool);
        assert_int_equal(stats_of(scan.pool).completed, 41 * threads);
        thrmgr_destroy(scan.pool);
    }
}

TEST(a_worker_in_waitforall_runs_its_group_after_a_discard_and_nothing_else) {
    threadpool_t *pool = thrmgr_new(1, 30, 8, handle);
    request_t child = {.group = thrmgr_group_new()};
    request_t unrelated = {0};
    totals_t totals;
    actor_t parent = {0};
    actor_start_job(&parent, pool, NULL);
    dispatch(pool, &unrelated, 0);
    dispatch(pool, &child, 1);
    assert_int_equal(actor_do(&parent, call_dispatch(pool, &child)), 0);
    assert_int_equal(thrmgr_close(pool, THRMGR_DISCARD), 0);
    actor_do(&parent, call_waitforall(child.group, &totals));
    expect_totals(totals, 2, 0, 2);
    assert_int_equal(counter_get(&unrelated.handled), 0);
    actor_finish(&parent);
    thrmgr_destroy(pool);
    assert_int_equal(counter_get(&unrelated.handled), 1);
}

/* waitforall has no way to fail, and its jobs point into the waiter's stack. */
TEST(in_a_cycle_with_waitforall_the_other_wait_gives_way) {
    threadpool_t *home = pool_new(1, 8);
    threadpool_t *away = thrmgr_new(1, 30, 8, handle);
    request_t request = {.group = thrmgr_group_new()};
    totals_t totals;
    actor_t owner = {0};
    actor_t stranger = {0};
    actor_start_job(&owner, home, NULL);
    actor_start_job(&stranger, away, NULL);
    dispatch(away, &request, 0);
    actor_block_in(&stranger, call_drain(home, THRMGR_FOREVER));
    actor_begin(&owner, call_waitforall(request.group, &totals));
    assert_int_equal(actor_finish(&stranger), EDEADLK);
    actor_finish(&owner);
    expect_totals(totals, 1, 0, 1);
    thrmgr_destroy(home);
    thrmgr_destroy(away);
}

TEST(a_holder_in_waitforall_does_not_deadlock_or_return_early) {
    threadpool_t *pool = thrmgr_new(2, 30, 8, handle);
    request_t request = {.group = thrmgr_group_new()};
    totals_t totals;
    actor_t holder = {0};
    actor_start_job(&holder, pool, NULL);
    assert_int_equal(actor_do(&holder, call_exclusive_begin(pool, THRMGR_FOREVER)), 0);
    dispatch(pool, &request, 0);
    actor_do(&holder, call_waitforall(request.group, &totals));
    expect_totals(totals, 1, 0, 1);
    actor_finish(&holder);
    thrmgr_destroy(pool);
}

static void wait_for_own_pool(void *pool) { thrmgr_wait_for_threads(pool); }

TEST(wait_for_threads_returns_in_a_job_of_the_pool) {
    threadpool_t *pool = thrmgr_new(1, 30, 8, wait_for_own_pool);
    assert_int_equal(thrmgr_dispatch(pool, pool), 1);
    thrmgr_wait_for_threads(pool);
    assert_int_equal(stats_of(pool).completed, 1);
    thrmgr_destroy(pool);
}

static void wait_for_own_group(void *group) {
    const totals_t totals = waitforall(group);
    EXPECT_EQ(errno, EDEADLK);
    expect_totals(totals, 0, 1, 0);
    EXPECT_EQ(thrmgr_group_finished(group, EXIT_OK), 1);
}

TEST(waitforall_leaves_out_the_job_that_calls_it) {
    threadpool_t *pool = thrmgr_new(1, 30, 8, wait_for_own_group);
    jobgroup_t *group = thrmgr_group_new();
    assert_int_equal(thrmgr_group_dispatch(pool, group, group, 0), 1);
    thrmgr_wait_for_threads(pool);
    assert_int_equal(stats_of(pool).completed, 1);
    thrmgr_destroy(pool);
}

TEST(terminate_after_a_discard_does_not_take_a_classic_job_for_its_own) {
    threadpool_t *pool = thrmgr_new(1, 30, 16, counter_job);
    jobgroup_t *group = thrmgr_group_new();
    gate_t gate = {0};
    counter_t handled = {0};
    tally_t tally = {0};
    hold_workers(pool, &gate, 1);
    assert_int_equal(thrmgr_dispatch(pool, &handled), 1);
    submit_times(pool, in_group(group, tally_job(&tally)), 2);
    assert_int_equal(thrmgr_close(pool, THRMGR_DISCARD), 0);
    thrmgr_group_terminate(group);
    gate_open(&gate);
    thrmgr_destroy(pool);
    thrmgr_group_release(group);
    assert_int_equal(counter_get(&handled), 1);
    assert_tally(&tally, 0, 2);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
