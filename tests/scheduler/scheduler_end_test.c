/* Destroying a scheduler, closing its pool, and forking. */
#include <sys/wait.h>

#include "fixture.h"

static void work_until_cancelled(void *started) {
    counter_add(started, 1);
    WAIT_UNTIL(thrmgr_cancelled());
}

TEST(destroy_cancels_queued_work_waits_for_running_work_and_delivers_all) {
    open_fixture(1, 8);
    counter_t started = {0};
    probe_t probes[] = {{0}, {.in_work = work_until_cancelled, .arg = &started}, {0}};
    for (int i = 0; i < COUNT_OF(probes); i++) request(&probes[i]);
    counter_wait(&started, 1);
    close_fixture();
    assert_probe(&probes[0], 1, 0);
    assert_probe(&probes[1], 1, 0);
    assert_true(probes[1].saw_cancelled);
    assert_probe(&probes[2], 0, ECANCELED);
    assert_int_equal(probes[1].done_thread, current_tid());
}

TEST(destroy_needs_no_worker_and_refuses_blocked_and_later_requests) {
    open_stuck_fixture(2);
    probe_t refused[2] = {0};
    nested_call_t from_done = {call_request(&refused[0]), -1};
    probe_t queued = {.in_done = make_nested_call, .arg = &from_done};
    actor_t producer = {0};
    request(&queued);
    actor_start_thread(&producer);
    actor_block_in(&producer, call_request(&refused[1]));
    assert_int_equal(thrmgr_scheduler_destroy(scheduler), 0);
    assert_int_equal(actor_finish(&producer), ESHUTDOWN);
    assert_int_equal(from_done.result, ESHUTDOWN);
    assert_probe(&queued, 0, ECANCELED);
    assert_int_equal(dones_so_far(), 1);
    assert_int_equal(stats_of(pool).queued_single, 0);
    scheduler = NULL;
    close_fixture();
}

TEST(done_may_destroy_the_scheduler_inside_run_poll_or_destroy) {
    for (int way = 0; way < 3; way++) {
        open_stuck_fixture(8);
        nested_call_t nested = {call_destroy_scheduler(), -1};
        probe_t probes[] = {{.in_done = make_nested_call, .arg = &nested}, {0}};
        request(&probes[0]);
        request(&probes[1]);
        assert_int_equal(thrmgr_scheduler_cancel(scheduler, probes[0].id), 0);
        if (way == 0) run_scheduler();
        if (way == 1) assert_int_equal(thrmgr_scheduler_poll(scheduler), 1);
        if (way == 2) assert_int_equal(thrmgr_scheduler_destroy(scheduler), 0);
        assert_int_equal(nested.result, 0);
        assert_probe(&probes[1], 0, ECANCELED);
        close_fixture();
    }
}

TEST(the_only_worker_may_destroy_the_scheduler) {
    open_fixture(1, 8);
    actor_t job = {0};
    probe_t probe = {0};
    actor_start_job(&job, pool, NULL);
    request(&probe);
    actor_begin(&job, call_destroy_scheduler());
    assert_int_equal(actor_finish(&job), 0);
    assert_probe(&probe, 0, ECANCELED);
    close_fixture();
}

static void *cancel_probe(void *probe) {
    EXPECT_EQ(thrmgr_scheduler_cancel(scheduler, ((probe_t *)probe)->id), 0);
    return NULL;
}

static void *stop_scheduler(void *unused) {
    thrmgr_scheduler_stop(scheduler);
    return unused;
}

TEST(the_scheduler_may_be_destroyed_before_the_call_that_ended_its_run_returns) {
    for (int round = 0; round < 200; round++) {
        open_stuck_fixture(8);
        probe_t probe = {0};
        pthread_t thread;
        request(&probe);
        assert_int_equal(
            pthread_create(&thread, NULL, round % 2 ? cancel_probe : stop_scheduler, &probe), 0);
        run_scheduler();
        assert_int_equal(thrmgr_scheduler_destroy(scheduler), 0);
        assert_int_equal(pthread_join(thread, NULL), 0);
        assert_probe(&probe, 0, ECANCELED);
        scheduler = NULL;
        close_fixture();
    }
}

TEST(discarding_a_stuck_pool_cancels_the_queued_requests) {
    open_stuck_fixture(8);
    probe_t probes[] = {{0}, {.priority = 1}};
    request(&probes[0]);
    request(&probes[1]);
    assert_int_equal(thrmgr_close(pool, THRMGR_DISCARD), 0);
    assert_int_equal(dones_so_far(), 0);
    run_scheduler();
    assert_probe(&probes[0], 0, ECANCELED);
    assert_probe(&probes[1], 0, ECANCELED);
    assert_int_equal(probes[1].done_turn, 1);
    close_fixture();
}

static actor_t runner;

static void run_and_linger(void *unused) {
    (void)unused;
    actor_block_in(&runner, call_run());
    outlast_a_short_timeout();
}

TEST(the_only_worker_waits_in_run_for_a_slow_discard) {
    open_fixture(1, 8);
    probe_t probe = {0};
    actor_start_job(&runner, pool, NULL);
    submit(pool, (thrmgr_job_t){.run = do_nothing, .drop = run_and_linger});
    request(&probe);
    assert_int_equal(thrmgr_close(pool, THRMGR_DISCARD), 0);
    assert_int_equal(actor_finish(&runner), 0);
    assert_probe(&probe, 0, ECANCELED);
    close_fixture();
}

TEST(a_closed_pool_finishes_its_requests_and_takes_none_from_them) {
    open_stuck_fixture(8);
    probe_t refused = {0};
    nested_call_t nested = {call_request(&refused), -1};
    probe_t probe = {.in_work = make_nested_call, .arg = &nested};
    thrmgr_scheduler_t *other = NULL;
    request(&probe);
    assert_int_equal(thrmgr_close(pool, THRMGR_FINISH), 0);
    assert_int_equal(thrmgr_scheduler_create(pool, &other), ESHUTDOWN);
    gate_open(&gate);
    run_scheduler();
    assert_probe(&probe, 1, 0);
    assert_int_equal(nested.result, ESHUTDOWN);
    close_fixture();
}

TEST(a_scheduler_outlives_its_pool) {
    open_fixture(1, 8);
    probe_t probes[2] = {0};
    request(&probes[0]);
    thrmgr_destroy(pool);
    pool = NULL;
    assert_int_equal(try_request(&probes[1], THRMGR_FOREVER), ESHUTDOWN);
    run_scheduler();
    assert_probe(&probes[0], 1, 0);
    close_fixture();
}

static void use_the_parents_scheduler(void *probe) {
    assert_int_equal(thrmgr_scheduler_cancel(scheduler, ((probe_t *)probe)->id), ESTALE);
    assert_int_equal(try_request(probe, 0), ESTALE);
    assert_int_equal(thrmgr_scheduler_run(scheduler), ESTALE);
    assert_int_equal(thrmgr_scheduler_poll(scheduler), 0);
    assert_int_equal(thrmgr_scheduler_fd(scheduler), -1);
    assert_int_equal(errno, ESTALE);
    close_fixture();
    assert_int_equal(dones_so_far(), 0);
}

/* Leaves the scheduler with completions, and the process with one thread. */
static void complete_and_destroy_the_pool(probe_t *probes, int count) {
    open_fixture(1, 8);
    for (int i = 0; i < count; i++) request(&probes[i]);
    thrmgr_destroy(pool);
    pool = NULL;
}

TEST(a_child_delivers_nothing_and_leaves_the_parents_descriptor_alone) {
    probe_t probe = {0};
    complete_and_destroy_the_pool(&probe, 1);
    const int fd = thrmgr_scheduler_fd(scheduler);
    assert_int_equal(run_in_child(use_the_parents_scheduler, &probe), 0);
    assert_true(is_readable(fd));
    close_fixture();
    assert_probe(&probe, 1, 0);
}

static void fork_and_destroy_in_child(void *child) {
    *(pid_t *)child = fork();
    if (*(pid_t *)child == 0) EXPECT_EQ(thrmgr_scheduler_destroy(scheduler), 0);
}

TEST(a_child_forked_from_done_leaves_the_run_at_once) {
    pid_t child = -1;
    probe_t probes[] = {{.in_done = fork_and_destroy_in_child, .arg = &child}, {0}};
    complete_and_destroy_the_pool(probes, COUNT_OF(probes));
    const int result = thrmgr_scheduler_run(scheduler);
    if (child == 0) _exit(result == ESTALE && dones_so_far() == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_int_equal(result, 0);
    assert_int_equal(dones_so_far(), 2);
    close_fixture();
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
