/* Making, ordering and cancelling requests. */
#include <limits.h>
#include <malloc.h>
#include <sys/resource.h>

#include "fixture.h"

TEST(work_runs_on_a_worker_and_done_on_the_thread_in_run) {
    open_fixture(2, 8);
    probe_t probe = {0};
    request(&probe);
    drain(pool);
    assert_int_equal(dones_so_far(), 0);
    run_scheduler();
    assert_probe(&probe, 1, 0);
    assert_int_not_equal(probe.work_thread, current_tid());
    assert_int_equal(probe.done_thread, current_tid());
    close_fixture();
}

static int turn_by_priority(const probe_t *probes, int count, int which) {
    int turn = 1;
    for (int i = 0; i < count; i++) {
        turn += probes[i].priority > probes[which].priority ||
                (probes[i].priority == probes[which].priority && i < which);
    }
    return turn;
}

static void give_random_priorities(probe_t *probes, int count) {
    static const int priorities[] = {INT_MIN, -3, 0, 0, 1, 7, INT_MAX};
    unsigned seed = 5;
    for (int i = 0; i < count; i++)
        probes[i] = (probe_t){.priority = priorities[rand_r(&seed) % COUNT_OF(priorities)]};
}

TEST(queued_work_starts_by_priority_and_equals_in_order) {
    static probe_t probes[300];
    give_random_priorities(probes, COUNT_OF(probes));
    open_stuck_fixture(1000);
    for (int i = 0; i < COUNT_OF(probes); i++) request(&probes[i]);
    gate_open(&gate);
    run_scheduler();
    for (int i = 0; i < COUNT_OF(probes); i++)
        assert_int_equal(probes[i].work_turn, turn_by_priority(probes, COUNT_OF(probes), i));
    close_fixture();
}

TEST(waiting_completions_run_by_priority_and_equals_in_order) {
    static probe_t probes[300];
    give_random_priorities(probes, COUNT_OF(probes));
    open_fixture(1, 8);
    for (int i = 0; i < COUNT_OF(probes); i++) {
        request(&probes[i]);
        drain(pool);
    }
    run_scheduler();
    for (int i = 0; i < COUNT_OF(probes); i++)
        assert_int_equal(probes[i].done_turn, turn_by_priority(probes, COUNT_OF(probes), i));
    close_fixture();
}

TEST(a_request_counts_toward_the_bound_until_its_work_ends) {
    open_stuck_fixture(3);
    probe_t probes[3] = {0};
    request(&probes[0]);
    request(&probes[1]);
    assert_int_equal(try_submit(pool, job_of(do_nothing, NULL)), EAGAIN);
    assert_int_equal(try_request(&probes[2], 0), EAGAIN);
    assert_int_equal(try_request(&probes[2], SHORT_MS), ETIMEDOUT);
    assert_int_equal(probes[2].id, 0);
    gate_open(&gate);
    drain(pool);
    assert_int_equal(try_request(&probes[2], 0), 0);
    run_scheduler();
    assert_int_equal(dones_so_far(), 3);
    close_fixture();
}

TEST(a_cancelled_request_frees_its_place_at_once_on_a_stuck_pool) {
    open_stuck_fixture(2);
    probe_t first = {0};
    probe_t blocked = {0};
    actor_t producer = {0};
    request(&first);
    actor_start_thread(&producer);
    actor_block_in(&producer, call_request(&blocked));
    assert_int_equal(thrmgr_scheduler_cancel(scheduler, first.id), 0);
    assert_int_equal(actor_finish(&producer), 0);
    assert_int_equal(dones_so_far(), 0);
    assert_int_equal(thrmgr_scheduler_cancel(scheduler, first.id), ENOENT);
    assert_int_equal(thrmgr_scheduler_cancel(scheduler, blocked.id), 0);
    assert_int_equal(stats_of(pool).queued_single, 0);
    assert_int_equal(stats_of(pool).dropped, 2);
    run_scheduler();
    assert_probe(&first, 0, ECANCELED);
    assert_probe(&blocked, 0, ECANCELED);
    close_fixture();
}

static void request_and_cancel_on_a_scheduler_of_this_job(void *probe) {
    EXPECT_EQ(thrmgr_scheduler_create(pool, &scheduler), 0);
    request(probe);
    EXPECT_EQ(thrmgr_scheduler_cancel(scheduler, ((probe_t *)probe)->id), 0);
    EXPECT_EQ(stats_of(pool).queued_single, 0);
}

TEST(a_request_that_a_job_makes_and_cancels_frees_its_place_too) {
    pool = pool_new(1, 100);
    probe_t probe = {0};
    submit(pool, job_of(request_and_cancel_on_a_scheduler_of_this_job, &probe));
    drain(pool);
    close_fixture();
    assert_probe(&probe, 0, ECANCELED);
}

static void expect_to_have_worked(void *probe) {
    EXPECT_EQ(counter_get(&((probe_t *)probe)->works), 1);
}

TEST(cancelling_a_later_request_costs_an_earlier_one_no_turn) {
    open_stuck_fixture(8);
    probe_t earlier = {0};
    request(&earlier);
    submit(pool, job_of(expect_to_have_worked, &earlier));
    for (int i = 0; i < 1000; i++) {
        probe_t later = {.priority = i % 3 - 1};
        request(&later);
        assert_int_equal(thrmgr_scheduler_cancel(scheduler, later.id), 0);
        assert_int_equal(thrmgr_scheduler_poll(scheduler), 1);
        assert_probe(&later, 0, ECANCELED);
    }
    gate_open(&gate);
    drain(pool);
    close_fixture();
}

TEST(cancel_asks_running_work_to_stop_and_no_other) {
    open_fixture(1, 8);
    probe_t running = {.in_work = gate_pass, .arg = &gate};
    probe_t next = {0};
    request(&running);
    request(&next);
    counter_wait(&gate.arrived, 1);
    assert_int_equal(thrmgr_scheduler_cancel(scheduler, running.id), EBUSY);
    gate_open(&gate);
    drain(pool);
    assert_int_equal(thrmgr_scheduler_cancel(scheduler, running.id), ENOENT);
    run_scheduler();
    assert_probe(&running, 1, 0);
    assert_true(running.saw_cancelled);
    assert_false(next.saw_cancelled);
    close_fixture();
}

TEST(an_old_or_made_up_id_cancels_nothing) {
    open_fixture(1, 8);
    probe_t old = {0};
    probe_t fresh = {0};
    request(&old);
    run_scheduler();
    hold_workers(pool, &gate, 1);
    request(&fresh);
    const uint64_t ids[] = {old.id, 0, 1, fresh.id + 1, UINT64_MAX};
    for (int i = 0; i < COUNT_OF(ids); i++)
        assert_int_equal(thrmgr_scheduler_cancel(scheduler, ids[i]), ENOENT);
    gate_open(&gate);
    run_scheduler();
    assert_probe(&fresh, 1, 0);
    close_fixture();
}

TEST(statistics_show_the_name_of_the_request_that_runs) {
    open_stuck_fixture(8);
    gate_t second_gate = {0};
    probe_t low = {.name = "LOW"};
    probe_t high = {.name = "HIGH", .priority = 1, .in_work = gate_pass, .arg = &second_gate};
    request(&low);
    request(&high);
    gate_open(&gate);
    counter_wait(&second_gate.arrived, 1);
    int ends[2];
    char report[4096] = "";
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(thrmgr_printstats(ends[1], '\n'), 0);
    assert_true(read(ends[0], report, sizeof report - 1) > 0);
    assert_non_null(strstr(report, "\tHIGH "));
    assert_null(strstr(report, "LOW"));
    close(ends[0]);
    close(ends[1]);
    gate_open(&second_gate);
    close_fixture();
}

TEST(work_may_request_into_its_own_full_pool) {
    open_fixture(1, 1);
    probe_t inner = {0};
    probe_t outer = {.in_work = request, .arg = &inner};
    request(&outer);
    run_scheduler();
    assert_probe(&outer, 1, 0);
    assert_probe(&inner, 1, 0);
    close_fixture();
}

TEST(work_that_exits_its_thread_still_completes) {
    open_fixture(1, 8);
    probe_t exits = {.in_work = pthread_exit};
    probe_t next = {0};
    request(&exits);
    request(&next);
    run_scheduler();
    assert_probe(&exits, 1, 0);
    assert_probe(&next, 1, 0);
    close_fixture();
}

enum { RACERS = 3, RACES = 3000 };

/* Names the probes for which cancel answers 0. */
static void *request_and_cancel_some(void *arg) {
    probe_t *probes = arg;
    for (int i = 0; i < RACES; i++) {
        probes[i].priority = i % 3;
        request(&probes[i]);
        if (i % 2 == 0) continue;
        probe_t *victim = &probes[i - i % 4 / 2];
        if (thrmgr_scheduler_cancel(scheduler, victim->id) == 0) victim->name = "cancelled";
    }
    return NULL;
}

TEST(requests_that_race_with_cancel_each_get_the_done_that_cancel_promised) {
    static probe_t probes[RACERS][RACES];
    pthread_t threads[RACERS];
    open_fixture(2, 4);
    for (int i = 0; i < RACERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, request_and_cancel_some, probes[i]), 0);
    while (dones_so_far() < RACERS * RACES) {
        run_scheduler();
        sched_yield();
    }
    for (int i = 0; i < RACERS; i++) {
        assert_int_equal(pthread_join(threads[i], NULL), 0);
        for (probe_t *probe = probes[i]; probe < probes[i] + RACES; probe++)
            assert_probe(probe, probe->name == NULL, probe->name == NULL ? 0 : ECANCELED);
    }
    close_fixture();
}

TEST(the_memory_of_a_burst_is_given_back) {
    if (mallinfo2().uordblks == 0) skip_because("not glibc's allocator");
    enum { BURST = 50000, LEAST_BYTES_EACH = 100 };
    open_stuck_fixture(BURST + 1);
    const thrmgr_request_t empty = {.work = do_nothing};
    const size_t before = mallinfo2().uordblks;
    for (int i = 0; i < BURST; i++)
        assert_int_equal(thrmgr_scheduler_request(scheduler, &empty, 0, NULL), 0);
    const size_t peak = mallinfo2().uordblks;
    assert_true(peak > before + BURST * LEAST_BYTES_EACH);
    gate_open(&gate);
    drain(pool);
    run_scheduler();
    assert_true(mallinfo2().uordblks < peak - BURST * LEAST_BYTES_EACH);
    close_fixture();
}

TEST(a_request_has_given_up_its_place_by_the_time_of_its_done) {
    open_fixture(1, 1);
    (void)thrmgr_scheduler_fd(scheduler); /* the worker then makes a system call after the work */
    for (int round = 0; round < 5000; round++) {
        probe_t probe = {0};
        assert_int_equal(try_request(&probe, 0), 0);
        run_scheduler();
    }
    assert_int_equal(stats_of(pool).refused, 0);
    close_fixture();
}

TEST(bad_arguments_are_refused_and_named) {
    open_fixture(1, 8);
    thrmgr_scheduler_t *other = scheduler;
    thrmgr_request_t bad = {.work = do_nothing, .flags = 1};
    capture_logs(THRMGR_LOG_ERROR);
    assert_int_equal(thrmgr_scheduler_create(NULL, &other), EINVAL);
    assert_null(other);
    assert_int_equal(thrmgr_scheduler_create(pool, NULL), EINVAL);
    assert_int_equal(thrmgr_scheduler_request(scheduler, &bad, 0, NULL), EINVAL);
    bad = (thrmgr_request_t){0};
    assert_int_equal(thrmgr_scheduler_request(scheduler, &bad, 0, NULL), EINVAL);
    assert_int_equal(thrmgr_scheduler_request(scheduler, NULL, 0, NULL), EINVAL);
    assert_int_equal(thrmgr_scheduler_request(NULL, &bad, 0, NULL), EINVAL);
    assert_int_equal(thrmgr_scheduler_cancel(NULL, 1), EINVAL);
    assert_int_equal(thrmgr_scheduler_run(NULL), EINVAL);
    assert_int_equal(thrmgr_scheduler_poll(NULL), 0);
    assert_int_equal(thrmgr_scheduler_fd(NULL), -1);
    assert_int_equal(errno, EINVAL);
    thrmgr_scheduler_stop(NULL);
    assert_int_equal(thrmgr_scheduler_destroy(NULL), 0);
    assert_true(captured("the request's work is NULL"));
    close_fixture();
}

TEST(create_reports_a_lack_of_descriptors) {
    open_fixture(1, 8);
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}), 0);
    capture_logs(THRMGR_LOG_ERROR);
    thrmgr_scheduler_t *other = NULL;
    const int result = thrmgr_scheduler_create(pool, &other);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_int_equal(result, EMFILE);
    assert_true(captured("out of descriptors"));
    close_fixture();
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
