/* Admission: what is accepted, the bounds, blocked producers and batches. */
#include <sched.h>

#include "support/support.h"

static counter_t null_payloads;

static void count_null_payload(void *arg) { counter_add(&null_payloads, arg == NULL); }

TEST(a_null_payload_runs_and_so_does_the_next_job) {
    threadpool_t *pool = pool_new(1, 8);
    counter_t next = {0};
    assert_int_equal(thrmgr_run(pool, count_null_payload, NULL), 0);
    assert_int_equal(thrmgr_run(pool, counter_job, &next), 0);
    counter_wait(&next, 1);
    assert_int_equal(counter_get(&null_payloads), 1);
    thrmgr_destroy(pool);
}

TEST(a_queue_of_one_serves_both_lanes) {
    threadpool_t *pool = pool_new(2, 1);
    tally_t tally = {0};
    for (int i = 0; i < 100; i++) {
        submit(pool, in_bulk(tally_job(&tally)));
        submit(pool, tally_job(&tally));
    }
    thrmgr_destroy(pool);
    assert_tally(&tally, 200, 0);
}

/* Returns how many copies of the job fit without a wait. */
static int fill(threadpool_t *pool, thrmgr_job_t job) {
    int accepted = 0;
    int answer;
    while ((answer = try_submit(pool, job)) == 0) accepted++;
    assert_int_equal(answer, EAGAIN);
    return accepted;
}

TEST(the_bound_counts_running_jobs_and_is_exact) {
    static const int limits[] = {1, 2, 3, 7, 64, 65, 1000, 1025, 5000};
    for (int i = 0; i < COUNT_OF(limits); i++) {
        threadpool_t *pool = pool_new(1, limits[i]);
        gate_t gate = {0};
        tally_t tally = {0};
        hold_workers(pool, &gate, 1);
        assert_int_equal(fill(pool, tally_job(&tally)), limits[i] - 1);
        assert_int_equal(fill(pool, in_bulk(tally_job(&tally))), 0);
        gate_open(&gate);
        thrmgr_destroy(pool);
        assert_tally(&tally, limits[i] - 1, 0);
    }
}

TEST(bulk_jobs_fill_half_the_queue_and_leave_the_rest) {
    static const int limits[] = {2, 3, 4, 9, 100, 4097};
    for (int i = 0; i < COUNT_OF(limits); i++) {
        threadpool_t *pool = pool_new(1, limits[i]);
        gate_t gate = {0};
        tally_t tally = {0};
        hold_workers(pool, &gate, 1);
        assert_int_equal(fill(pool, in_bulk(tally_job(&tally))), limits[i] / 2);
        assert_int_equal(fill(pool, tally_job(&tally)), limits[i] - 1 - limits[i] / 2);
        gate_open(&gate);
        thrmgr_destroy(pool);
        assert_tally(&tally, limits[i] - 1, 0);
    }
}

TEST(running_bulk_jobs_do_not_count_toward_the_bulk_bound) {
    threadpool_t *pool = pool_new(3, 6);
    gate_t gate = {0};
    submit_times(pool, in_bulk(job_of(gate_pass, &gate)), 3);
    counter_wait(&gate.arrived, 3);
    assert_int_equal(fill(pool, in_bulk(job_of(do_nothing, NULL))), 3);
    gate_open(&gate);
    thrmgr_destroy(pool);
}

TEST(the_bounds_stay_exact_as_the_counters_wrap) {
    threadpool_t *pool = pool_new(1, 101);
    tally_t tally = {0};
    for (int round = 0; round < 50; round++) {
        gate_t gate = {0};
        hold_workers(pool, &gate, 1);
        assert_int_equal(fill(pool, in_bulk(tally_job(&tally))), 50);
        assert_int_equal(fill(pool, tally_job(&tally)), 50);
        assert_int_equal(stats_of(pool).queued_bulk, 50);
        assert_int_equal(stats_of(pool).queued_single, 50);
        gate_open(&gate);
        drain(pool);
    }
    assert_int_equal(stats_of(pool).accepted, 50 * 101);
    assert_int_equal(stats_of(pool).completed, 50 * 101);
    thrmgr_destroy(pool);
    assert_tally(&tally, 5000, 0);
}

TEST(each_job_that_ends_makes_room_for_exactly_one) {
    threadpool_t *pool = pool_new(4, 4);
    gate_t first = {0};
    gate_t rest = {0};
    hold_workers(pool, &first, 1);
    hold_workers(pool, &rest, 3);
    gate_open(&first);
    WAIT_UNTIL(stats_of(pool).running == 3);
    hold_workers(pool, &rest, 1);
    assert_int_equal(try_submit(pool, job_of(do_nothing, NULL)), EAGAIN);
    gate_open(&rest);
    thrmgr_destroy(pool);
}

TEST(a_refused_job_is_neither_run_nor_dropped) {
    threadpool_t *pool = pool_new(1, 1);
    gate_t gate = {0};
    tally_t tally = {0};
    const thrmgr_job_t job = tally_job(&tally);
    hold_workers(pool, &gate, 1);
    assert_int_equal(thrmgr_submit(pool, &job, 0), EAGAIN);
    assert_int_equal(thrmgr_submit(pool, &job, SHORT_MS), ETIMEDOUT);
    assert_int_equal(thrmgr_close(pool, THRMGR_DISCARD), 0);
    assert_int_equal(thrmgr_submit(pool, &job, THRMGR_FOREVER), ESHUTDOWN);
    gate_open(&gate);
    thrmgr_destroy(pool);
    assert_tally(&tally, 0, 0);
}

TEST(a_producer_that_timed_out_holds_no_place) {
    threadpool_t *pool = pool_new(1, 1);
    gate_t gate = {0};
    const thrmgr_job_t job = job_of(do_nothing, NULL);
    hold_workers(pool, &gate, 1);
    assert_int_equal(thrmgr_submit(pool, &job, 1), ETIMEDOUT);
    gate_open(&gate);
    drain(pool);
    assert_int_equal(try_submit(pool, job), 0);
    thrmgr_destroy(pool);
}

TEST(the_job_description_is_copied) {
    threadpool_t *pool = pool_new(1, 4);
    gate_t gate = {0};
    tally_t tally = {0};
    thrmgr_job_t job = tally_job(&tally);
    hold_workers(pool, &gate, 1);
    assert_int_equal(thrmgr_submit(pool, &job, 0), 0);
    memset(&job, 0xff, sizeof job);
    gate_open(&gate);
    thrmgr_destroy(pool);
    assert_tally(&tally, 1, 0);
}

/* The pool stays all but full, so a wake-up that waits for it to empty by half never comes. */
TEST(one_free_place_lets_a_blocked_producer_in) {
    static const int timeouts[] = {THRMGR_FOREVER, INT32_MIN, LONG_MS, INT32_MAX};
    for (int i = 0; i < COUNT_OF(timeouts); i++) {
        threadpool_t *pool = pool_new(1, 100);
        gate_t first = {0};
        gate_t rest = {0};
        actor_t producer = {0};
        hold_workers(pool, &first, 1);
        assert_int_equal(fill(pool, job_of(gate_pass, &rest)), 99);
        actor_start_thread(&producer);
        actor_block_in(&producer, call_submit(pool, job_of(do_nothing, NULL), timeouts[i]));
        gate_open(&first);
        assert_int_equal(actor_finish(&producer), 0);
        gate_open(&rest);
        thrmgr_destroy(pool);
    }
}

TEST(a_bulk_job_that_starts_lets_a_blocked_bulk_producer_in) {
    threadpool_t *pool = pool_new(1, 100);
    gate_t first = {0};
    gate_t rest = {0};
    actor_t producer = {0};
    const thrmgr_job_t job = in_bulk(job_of(gate_pass, &rest));
    hold_workers(pool, &first, 1);
    assert_int_equal(fill(pool, job), 50);
    actor_start_thread(&producer);
    actor_block_in(&producer, call_submit(pool, job, THRMGR_FOREVER));
    gate_open(&first);
    assert_int_equal(actor_finish(&producer), 0);
    gate_open(&rest);
    thrmgr_destroy(pool);
}

TEST(a_producer_blocked_on_the_bulk_bound_does_not_hold_up_single_jobs) {
    threadpool_t *pool = pool_new(1, 8);
    gate_t gate = {0};
    tally_t tally = {0};
    actor_t producer = {0};
    hold_workers(pool, &gate, 1);
    assert_int_equal(fill(pool, in_bulk(tally_job(&tally))), 4);
    actor_start_thread(&producer);
    actor_block_in(&producer, call_submit(pool, in_bulk(tally_job(&tally)), THRMGR_FOREVER));
    assert_int_equal(fill(pool, tally_job(&tally)), 3);
    gate_open(&gate);
    assert_int_equal(actor_finish(&producer), 0);
    thrmgr_destroy(pool);
    assert_tally(&tally, 8, 0);
}

/* Each job takes one ticket to end, so the test frees one place at a time. */
typedef struct turnstile {
    counter_t drawn, served;
} turnstile_t;

static void pass_turnstile(void *arg) {
    turnstile_t *turnstile = arg;
    counter_wait(&turnstile->served, counter_add(&turnstile->drawn, 1));
}

static void outlast_newcomers(thrmgr_lane_t blocked_lane, thrmgr_lane_t newcomer_lane) {
    threadpool_t *pool = pool_new(2, 2);
    turnstile_t turnstile = {0};
    counter_t admitted = {0};
    actor_t producer = {0};
    const thrmgr_job_t patient = {.run = counter_job, .arg = &admitted, .lane = blocked_lane};
    const thrmgr_job_t pushy = {.run = pass_turnstile, .arg = &turnstile, .lane = newcomer_lane};
    submit_times(pool, pushy, 2);
    counter_wait(&turnstile.drawn, 2);
    actor_start_thread(&producer);
    actor_block_in(&producer, call_submit(pool, patient, THRMGR_FOREVER));
    while (counter_get(&admitted) == 0) {
        counter_add(&turnstile.served, 1);
        while (try_submit(pool, pushy) != 0 && counter_get(&admitted) == 0) sched_yield();
    }
    assert_int_equal(actor_finish(&producer), 0);
    counter_add(&turnstile.served, 2);
    thrmgr_destroy(pool);
}

TEST(newcomers_of_either_lane_cannot_starve_a_blocked_producer) {
    outlast_newcomers(THRMGR_SINGLE, THRMGR_SINGLE);
    outlast_newcomers(THRMGR_SINGLE, THRMGR_BULK);
    outlast_newcomers(THRMGR_BULK, THRMGR_SINGLE);
    outlast_newcomers(THRMGR_BULK, THRMGR_BULK);
}

TEST(a_producer_that_gives_up_does_not_strand_those_behind_it) {
    threadpool_t *pool = pool_new(1, 1);
    gate_t gate = {0};
    tally_t tally = {0};
    actor_t impatient = {0};
    actor_t patient = {0};
    hold_workers(pool, &gate, 1);
    actor_start_thread(&impatient);
    actor_start_thread(&patient);
    actor_begin(&impatient, call_submit(pool, tally_job(&tally), SHORT_MS));
    actor_is_blocked(&impatient);
    actor_block_in(&patient, call_submit(pool, tally_job(&tally), THRMGR_FOREVER));
    assert_int_equal(actor_finish(&impatient), ETIMEDOUT);
    gate_open(&gate);
    assert_int_equal(actor_finish(&patient), 0);
    thrmgr_destroy(pool);
    assert_tally(&tally, 1, 0);
}

enum { PRODUCERS = 6, JOBS_EACH = 1500, BATCH = 5 };

static void mark_run(void *mark) { ++*(char *)mark; }

static int produce_marked_jobs(const call_t *call) {
    char *marks = call->arg;
    for (int i = 0; i < JOBS_EACH; i += BATCH) {
        thrmgr_job_t jobs[BATCH];
        for (int j = 0; j < BATCH; j++) {
            jobs[j] = job_of(mark_run, &marks[i + j]);
            if ((i + j) % 3 == 0) jobs[j].lane = THRMGR_BULK;
        }
        submit(call->pool, jobs[0]);
        EXPECT_EQ(thrmgr_submit_batch(call->pool, jobs + 1, BATCH - 1, LONG_MS, NULL), 0);
    }
    return 0;
}

TEST(every_job_of_many_producers_runs_exactly_once) {
    static const int limits[] = {3, 64, 100000};
    for (int i = 0; i < COUNT_OF(limits); i++) {
        threadpool_t *pool = pool_new(4, limits[i]);
        actor_t producers[PRODUCERS] = {0};
        char marks[PRODUCERS][JOBS_EACH] = {0};
        for (int p = 0; p < PRODUCERS; p++) {
            actor_start_thread(&producers[p]);
            actor_begin(&producers[p],
                        (call_t){.make = produce_marked_jobs, .pool = pool, .arg = marks[p]});
        }
        for (int p = 0; p < PRODUCERS; p++) actor_finish(&producers[p]);
        drain(pool);
        for (int p = 0; p < PRODUCERS; p++) {
            for (int j = 0; j < JOBS_EACH; j++) assert_int_equal(marks[p][j], 1);
        }
        thrmgr_destroy(pool);
    }
}

TEST(no_job_is_lost_as_a_large_backlog_comes_and_goes) {
    static const int backlogs[] = {100000, 10, 3000, 10};
    threadpool_t *pool = pool_new(1, THRMGR_QUEUE_LIMIT);
    for (int i = 0; i < COUNT_OF(backlogs); i++) {
        gate_t gate = {0};
        char *marks = calloc(backlogs[i], 1);
        hold_workers(pool, &gate, 1);
        for (int j = 0; j < backlogs[i]; j++) submit(pool, job_of(mark_run, &marks[j]));
        gate_open(&gate);
        drain(pool);
        for (int j = 0; j < backlogs[i]; j++) assert_int_equal(marks[j], 1);
        free(marks);
    }
    thrmgr_destroy(pool);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
