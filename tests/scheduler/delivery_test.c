/* Run, stop, poll and the descriptor. */
#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>

#include "fixture.h"

TEST(run_carries_on_while_done_makes_requests) {
    start_relay();
    run_scheduler();
    check_relay();
}

static void stop(void *unused) {
    (void)unused;
    thrmgr_scheduler_stop(scheduler);
}

TEST(stop_from_done_leaves_the_rest_for_the_next_run) {
    open_fixture(1, 8);
    probe_t probes[] = {{.in_done = stop}, {0}};
    request(&probes[0]);
    request(&probes[1]);
    drain(pool);
    run_scheduler();
    assert_int_equal(dones_so_far(), 1);
    run_scheduler();
    assert_int_equal(dones_so_far(), 2);
    close_fixture();
}

TEST(a_stop_that_comes_before_run_is_not_lost) {
    open_stuck_fixture(8);
    probe_t probe = {0};
    request(&probe);
    stop(NULL);
    run_scheduler();
    assert_int_equal(dones_so_far(), 0);
    close_fixture();
}

static void stop_on_signal(int number) {
    (void)number;
    thrmgr_scheduler_stop(scheduler);
}

static void block_a_runner(actor_t *runner, probe_t *probe) {
    open_stuck_fixture(8);
    request(probe);
    actor_start_thread(runner);
    actor_block_in(runner, call_run());
}

TEST(a_signal_handler_stops_the_run_that_it_interrupts) {
    if (UNDER_TSAN) skip_because("TSan defers a handler until the system call returns");
    probe_t probe = {0};
    actor_t runner = {0};
    block_a_runner(&runner, &probe);
    const struct sigaction action = {.sa_handler = stop_on_signal, .sa_flags = SA_RESTART};
    assert_int_equal(sigaction(SIGUSR1, &action, NULL), 0);
    assert_int_equal(pthread_kill(runner.thread, SIGUSR1), 0);
    assert_int_equal(actor_finish(&runner), 0);
    assert_int_equal(dones_so_far(), 0);
    close_fixture();
}

TEST(only_one_thread_delivers_at_a_time) {
    probe_t probe = {0};
    actor_t runner = {0};
    block_a_runner(&runner, &probe);
    assert_int_equal(thrmgr_scheduler_run(scheduler), EBUSY);
    assert_int_equal(thrmgr_scheduler_poll(scheduler), 0);
    assert_int_equal(thrmgr_scheduler_destroy(scheduler), EBUSY);
    stop(NULL);
    assert_int_equal(actor_finish(&runner), 0);
    gate_open(&gate);
    run_scheduler();
    assert_probe(&probe, 1, 0);
    close_fixture();
}

TEST(cancel_wakes_a_sleeping_run) {
    probe_t probe = {0};
    actor_t runner = {0};
    block_a_runner(&runner, &probe);
    assert_int_equal(thrmgr_scheduler_cancel(scheduler, probe.id), 0);
    assert_int_equal(actor_finish(&runner), 0);
    assert_probe(&probe, 0, ECANCELED);
    assert_int_equal(probe.done_thread, runner.tid);
    close_fixture();
}

TEST(the_descriptor_is_readable_just_while_completions_wait) {
    open_fixture(1, 8);
    probe_t probes[2] = {0};
    request(&probes[0]);
    drain(pool);
    const int fd = thrmgr_scheduler_fd(scheduler);
    assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
    assert_true(is_readable(fd));
    assert_int_equal(thrmgr_scheduler_poll(scheduler), 1);
    assert_false(is_readable(fd));
    assert_int_equal(thrmgr_scheduler_poll(scheduler), 0);
    request(&probes[1]);
    drain(pool);
    assert_true(is_readable(fd));
    run_scheduler();
    assert_false(is_readable(fd));
    close_fixture();
    assert_int_equal(fcntl(fd, F_GETFD), -1);
}

static void request_and_drain(void *probe) {
    request(probe);
    drain(pool);
}

TEST(poll_leaves_later_completions_and_gives_epoll_a_new_edge_for_them) {
    open_fixture(1, 8);
    const int epoll = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    assert_int_equal(epoll_ctl(epoll, EPOLL_CTL_ADD, thrmgr_scheduler_fd(scheduler), &event), 0);
    probe_t later = {0};
    probe_t waiting[] = {{.in_done = request_and_drain, .arg = &later}, {0}};
    request(&waiting[0]);
    request_and_drain(&waiting[1]);
    for (size_t expected = 2; expected > 0; expected--) {
        assert_int_equal(epoll_wait(epoll, &event, 1, 0), 1);
        assert_int_equal(thrmgr_scheduler_poll(scheduler), expected);
    }
    assert_int_equal(epoll_wait(epoll, &event, 1, 0), 0);
    close(epoll);
    close_fixture();
}

TEST(done_may_run_the_scheduler_itself) {
    open_fixture(1, 8);
    nested_call_t nested = {call_run(), -1};
    probe_t probes[] = {{.in_done = make_nested_call, .arg = &nested}, {0}};
    request(&probes[0]);
    request(&probes[1]);
    drain(pool);
    assert_int_equal(thrmgr_scheduler_poll(scheduler), 1);
    assert_int_equal(nested.result, 0);
    assert_probe(&probes[1], 1, 0);
    close_fixture();
}

static void *run_on_thread(void *unused) {
    run_scheduler();
    return unused;
}

TEST(a_done_that_exits_its_thread_leaves_the_rest_to_another) {
    open_fixture(1, 8);
    probe_t probes[] = {{.in_done = pthread_exit}, {0}};
    request(&probes[0]);
    request(&probes[1]);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, run_on_thread, NULL), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(dones_so_far(), 1);
    run_scheduler();
    assert_probe(&probes[1], 1, 0);
    close_fixture();
}

TEST(the_only_worker_runs_the_work_it_waits_for_and_no_other_job) {
    open_fixture(1, 8);
    actor_t job = {0};
    tally_t unrelated = {0};
    probe_t probes[] = {{0}, {.priority = 1}};
    actor_start_job(&job, pool, NULL);
    submit(pool, tally_job(&unrelated));
    request(&probes[0]);
    request(&probes[1]);
    assert_int_equal(actor_do(&job, call_run()), 0);
    assert_probe(&probes[0], 1, 0);
    assert_int_equal(probes[1].work_turn, 1);
    assert_tally(&unrelated, 0, 0);
    actor_finish(&job);
    close_fixture();
}

TEST(a_worker_asleep_in_run_wakes_for_work_that_no_other_can_take) {
    open_fixture(2, 8);
    actor_t job = {0};
    probe_t held = {.in_work = gate_pass, .arg = &gate};
    probe_t late = {0};
    request(&held);
    counter_wait(&gate.arrived, 1);
    actor_start_job(&job, pool, NULL);
    actor_block_in(&job, call_run());
    request(&late);
    counter_wait(&late.dones, 1);
    assert_int_equal(late.work_thread, job.tid);
    gate_open(&gate);
    assert_int_equal(actor_finish(&job), 0);
    close_fixture();
}

TEST(run_and_destroy_from_the_schedulers_own_work_are_refused) {
    open_fixture(2, 8);
    nested_call_t calls[] = {{call_run(), -1}, {call_destroy_scheduler(), -1}};
    for (int i = 0; i < COUNT_OF(calls); i++) {
        probe_t probe = {.in_work = make_nested_call, .arg = &calls[i]};
        request(&probe);
        run_scheduler();
        assert_int_equal(calls[i].result, EDEADLK);
        assert_false(probe.saw_cancelled);
    }
    close_fixture();
}

TEST(the_exclusive_holder_gets_what_has_completed_and_then_a_refusal) {
    open_fixture(2, 8);
    probe_t probes[2] = {0};
    request_and_drain(&probes[0]);
    assert_int_equal(thrmgr_exclusive_begin(pool, THRMGR_FOREVER), 0);
    request(&probes[1]);
    assert_int_equal(thrmgr_scheduler_run(scheduler), EDEADLK);
    assert_int_equal(dones_so_far(), 1);
    close_fixture();
    assert_probe(&probes[1], 0, ECANCELED);
}

TEST(work_may_take_exclusive_mode) {
    open_fixture(2, 8);
    nested_call_t nested = {call_exclusive_begin(pool, THRMGR_FOREVER), -1};
    probe_t probe = {.name = "named", .in_work = make_nested_call, .arg = &nested};
    request(&probe);
    run_scheduler();
    assert_int_equal(nested.result, 0);
    close_fixture();
}

TEST(a_run_and_work_that_wait_for_each_other_are_set_free) {
    open_fixture(2, 8);
    jobgroup_t *group = thrmgr_group_new();
    actor_t job = {0};
    actor_start_job(&job, pool, group);
    nested_call_t nested = {call_group_wait(group, THRMGR_FOREVER), -1};
    probe_t probe = {.in_work = make_nested_call, .arg = &nested};
    request(&probe);
    counter_wait(&probe.works, 1);
    actor_begin(&job, call_run());
    const int run_result = actor_finish(&job);
    run_scheduler();
    assert_int_equal(run_result + nested.result, EDEADLK);
    thrmgr_group_release(group);
    close_fixture();
}

TEST(a_run_on_another_pools_worker_is_freed_when_no_worker_could_start_its_work) {
    open_fixture(1, 8);
    threadpool_t *other = pool_new(1, 8);
    actor_t runner = {0};
    actor_t only_worker = {0};
    probe_t probe = {0};
    actor_start_job(&runner, other, NULL);
    actor_start_job(&only_worker, pool, NULL);
    request(&probe);
    actor_block_in(&only_worker, call_drain(other, THRMGR_FOREVER));
    actor_begin(&runner, call_run());
    WAIT_UNTIL(actor_has_answered(&runner) || actor_has_answered(&only_worker));
    actor_t *victim = actor_has_answered(&runner) ? &runner : &only_worker;
    assert_int_equal(actor_finish(victim), EDEADLK);
    assert_int_equal(actor_finish(victim == &runner ? &only_worker : &runner), 0);
    run_scheduler();
    assert_probe(&probe, 1, 0);
    thrmgr_destroy(other);
    close_fixture();
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
