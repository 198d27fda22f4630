/* Releasing a scheduler, above all where destroying it would fail. */
#include <fcntl.h>

#include "fixture.h"

/* The scheduler's descriptor is closed when it is freed, and these tests open no other. */
static bool is_freed(int fd) { return fcntl(fd, F_GETFD) == -1; }

static void release(void *unused) {
    (void)unused;
    thrmgr_scheduler_release(scheduler);
}

static void close_released_fixture(int fd) {
    gate_open(&gate);
    drain(pool);
    assert_true(is_freed(fd));
    scheduler = NULL;
    close_fixture();
}

TEST(release_destroys_at_once_where_it_can) {
    thrmgr_scheduler_release(NULL);
    open_stuck_fixture(8);
    const int fd = thrmgr_scheduler_fd(scheduler);
    probe_t probe = {0};
    request(&probe);
    release(NULL);
    assert_probe(&probe, 0, ECANCELED);
    assert_int_equal(probe.done_thread, current_tid());
    assert_true(is_freed(fd));
    close_released_fixture(fd);
}

TEST(work_that_releases_cancels_the_rest_and_its_worker_delivers) {
    open_stuck_fixture(8);
    const int fd = thrmgr_scheduler_fd(scheduler);
    probe_t refused = {0};
    nested_call_t from_done = {call_request(&refused), -1};
    probe_t probes[] = {{.in_work = release}, {.in_done = make_nested_call, .arg = &from_done}};
    request(&probes[0]);
    request(&probes[1]);
    close_released_fixture(fd);
    assert_probe(&probes[0], 1, 0);
    assert_true(probes[0].saw_cancelled);
    assert_probe(&probes[1], 0, ECANCELED);
    assert_int_equal(probes[1].done_thread, probes[0].work_thread);
    assert_int_equal(from_done.result, ESHUTDOWN);
}

TEST(a_released_scheduler_lasts_until_its_last_work_ends) {
    open_fixture(2, 8);
    const int fd = thrmgr_scheduler_fd(scheduler);
    probe_t slow = {.in_work = gate_pass, .arg = &gate};
    probe_t releaser = {.in_work = release};
    request(&slow);
    counter_wait(&gate.arrived, 1);
    request(&releaser);
    WAIT_UNTIL(stats_of(pool).completed == 1);
    assert_false(is_freed(fd));
    close_released_fixture(fd);
    assert_true(slow.saw_cancelled);
    assert_probe(&slow, 1, 0);
    assert_probe(&releaser, 1, 0);
    assert_int_equal(releaser.done_thread, slow.work_thread);
}

TEST(a_run_that_is_under_way_delivers_for_a_released_scheduler) {
    for (int from_work = 0; from_work < 2; from_work++) {
        open_stuck_fixture(8);
        const int fd = thrmgr_scheduler_fd(scheduler);
        probe_t probe = {.in_work = release};
        actor_t runner = {0};
        request(&probe);
        actor_start_thread(&runner);
        actor_block_in(&runner, call_run());
        from_work ? gate_open(&gate) : release(NULL);
        assert_int_equal(actor_finish(&runner), 0);
        assert_probe(&probe, from_work, from_work ? 0 : ECANCELED);
        assert_int_equal(probe.done_thread, runner.tid);
        close_released_fixture(fd);
    }
}

static void run_from_job(void *probe) {
    request(probe);
    run_scheduler();
}

TEST(work_may_release_inside_the_run_of_the_only_worker) {
    open_fixture(1, 8);
    const int fd = thrmgr_scheduler_fd(scheduler);
    probe_t probe = {.in_work = release};
    submit(pool, job_of(run_from_job, &probe));
    close_released_fixture(fd);
    assert_probe(&probe, 1, 0);
}

static void release_and_exit(void *unused) {
    release(unused);
    pthread_exit(NULL);
}

TEST(work_that_releases_may_end_its_thread) {
    open_stuck_fixture(8);
    const int fd = thrmgr_scheduler_fd(scheduler);
    probe_t probe = {.in_work = release_and_exit};
    request(&probe);
    close_released_fixture(fd);
    assert_probe(&probe, 1, 0);
}

/* Either wait on the cycle may be the one that gives way: this one, or the release's. */
static void wait_for_group(void *group) {
    const int result = thrmgr_group_wait(group, THRMGR_FOREVER);
    EXPECT(result == 0 || result == EDEADLK);
}

TEST(a_job_that_running_work_waits_for_may_release) {
    open_fixture(2, 8);
    const int fd = thrmgr_scheduler_fd(scheduler);
    jobgroup_t *group = thrmgr_group_new();
    actor_t job = {0};
    actor_start_job(&job, pool, group);
    probe_t probe = {.in_work = wait_for_group, .arg = group};
    request(&probe);
    counter_wait(&probe.works, 1);
    WAIT_UNTIL(thread_is_waiting(probe.work_thread));
    actor_begin(&job, call_function(release, NULL));
    actor_finish(&job);
    close_released_fixture(fd);
    assert_probe(&probe, 1, 0);
    thrmgr_group_release(group);
}

TEST(a_discard_that_drops_the_last_request_ends_a_released_scheduler) {
    open_stuck_fixture(8);
    const int fd = thrmgr_scheduler_fd(scheduler);
    probe_t probe = {0};
    submit(pool, (thrmgr_job_t){.run = do_nothing, .drop = release});
    request(&probe);
    assert_int_equal(thrmgr_close(pool, THRMGR_DISCARD), 0);
    assert_probe(&probe, 0, ECANCELED);
    assert_true(is_freed(fd));
    close_released_fixture(fd);
}

static void pass_and_release(void *held) {
    gate_pass(held);
    release(NULL);
}

static void open_and_stop(void *stops) {
    if (stops != NULL) thrmgr_scheduler_stop(scheduler);
    gate_open(&gate);
}

TEST(a_release_that_races_with_other_work_and_a_leaving_deliverer_loses_nothing) {
    for (int round = 0; round < 300; round++) {
        open_fixture(4, 16);
        const int fd = thrmgr_scheduler_fd(scheduler);
        probe_t probes[8] = {{.in_done = open_and_stop, .arg = round % 2 ? &gate : NULL},
                             {.in_work = pass_and_release, .arg = &gate}};
        for (int i = 2; i < COUNT_OF(probes); i++)
            probes[i] = (probe_t){.in_work = gate_pass, .arg = &gate};
        for (int i = 0; i < COUNT_OF(probes); i++) request(&probes[i]);
        counter_wait(&probes[1].works, 1);
        run_scheduler();
        close_released_fixture(fd);
        for (int i = 0; i < COUNT_OF(probes); i++) {
            const int works = counter_get(&probes[i].works);
            assert_probe(&probes[i], works, works == 1 ? 0 : ECANCELED);
        }
    }
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
