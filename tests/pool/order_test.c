/* The order in which jobs start. */
#include "support/support.h"

/* More than enough to take each lane's counters across their wrap. */
enum { BULK_JOBS = 2000, SINGLE_JOBS = 4 * BULK_JOBS, JOBS = SINGLE_JOBS + BULK_JOBS };

/* A job is known by its index in `tickets`; the bulk ones come last. */
static char tickets[JOBS];
static int starts[JOBS];
static int start_count;

static void note_start(void *ticket) {
    starts[__atomic_fetch_add(&start_count, 1, __ATOMIC_RELAXED)] = (int)((char *)ticket - tickets);
}

static bool is_bulk(int ticket) { return ticket >= SINGLE_JOBS; }

static thrmgr_job_t ticket_job(int ticket) {
    const thrmgr_job_t job = job_of(note_start, &tickets[ticket]);
    return is_bulk(ticket) ? in_bulk(job) : job;
}

static threadpool_t *fresh_pool(int max_threads, int queue_max) {
    start_count = 0;
    return pool_new(max_threads, queue_max);
}

static void assert_each_lane_in_order(void) {
    int next[2] = {0, SINGLE_JOBS};
    assert_int_equal(start_count, JOBS);
    for (int i = 0; i < JOBS; i++) assert_int_equal(starts[i], next[is_bulk(starts[i])]++);
}

TEST(each_lane_is_first_in_first_out) {
    static const int limits[] = {7, 1000, 2 * JOBS};
    for (int i = 0; i < COUNT_OF(limits); i++) {
        threadpool_t *pool = fresh_pool(1, limits[i]);
        for (int bulk = 0; bulk < BULK_JOBS; bulk++) {
            submit(pool, ticket_job(SINGLE_JOBS + bulk));
            for (int j = 0; j < 4; j++) submit(pool, ticket_job(4 * bulk + j));
        }
        thrmgr_destroy(pool);
        assert_each_lane_in_order();
    }
}

TEST(a_batch_keeps_its_order) {
    static thrmgr_job_t jobs[JOBS];
    threadpool_t *pool = fresh_pool(1, 100);
    size_t accepted = 0;
    for (int i = 0; i < JOBS; i++) jobs[i] = ticket_job(i);
    assert_int_equal(thrmgr_submit_batch(pool, jobs, JOBS, THRMGR_FOREVER, &accepted), 0);
    thrmgr_destroy(pool);
    assert_each_lane_in_order();
}

TEST(grouped_jobs_from_outside_keep_their_place_in_the_lane) {
    threadpool_t *pool = fresh_pool(1, 500);
    jobgroup_t *groups[] = {thrmgr_group_new(), NULL, thrmgr_group_new()};
    for (int i = 0; i < JOBS; i++) submit(pool, in_group(groups[i % 3], ticket_job(i)));
    thrmgr_destroy(pool);
    assert_each_lane_in_order();
    thrmgr_group_release(groups[0]);
    thrmgr_group_release(groups[2]);
}

static void submit_all_tickets(void *pool) {
    for (int i = 0; i < JOBS; i++) submit(pool, ticket_job(i));
}

TEST(one_worker_starts_exactly_four_single_jobs_per_bulk_job) {
    threadpool_t *pool = fresh_pool(1, 2 * JOBS);
    submit(pool, job_of(submit_all_tickets, pool));
    drain(pool);
    thrmgr_destroy(pool);
    assert_each_lane_in_order();
    /* In the last few starts one lane is empty. */
    for (int first = 0; first + 10 <= JOBS; first++) {
        int bulk = 0;
        for (int i = first; i < first + 5; i++) bulk += is_bulk(starts[i]);
        assert_int_equal(bulk, 1);
    }
}

TEST(several_workers_start_four_single_jobs_per_bulk_job_on_average) {
    threadpool_t *pool = fresh_pool(4, 2 * JOBS);
    gate_t gate = {0};
    hold_workers(pool, &gate, 4);
    submit_all_tickets(pool);
    gate_open(&gate);
    thrmgr_destroy(pool);
    int bulk = 0;
    for (int i = 0; i < JOBS / 2; i++) bulk += is_bulk(starts[i]);
    assert_in_range(bulk, BULK_JOBS / 2 - 50, BULK_JOBS / 2 + 50);
}

TEST(a_long_run_of_one_lane_earns_the_other_no_burst) {
    threadpool_t *pool = fresh_pool(1, 1000);
    for (int round = 0; round < 2; round++) {
        const thrmgr_job_t alone = {.run = do_nothing, .lane = round ? THRMGR_BULK : THRMGR_SINGLE};
        gate_t gate = {0};
        submit_times(pool, alone, 100);
        drain(pool);
        start_count = 0;
        hold_workers(pool, &gate, 1);
        submit_times(pool, ticket_job(0), 40);
        submit_times(pool, ticket_job(SINGLE_JOBS), 40);
        gate_open(&gate);
        drain(pool);
        int bulk = 0;
        for (int i = 0; i < 20; i++) bulk += is_bulk(starts[i]);
        assert_int_equal(bulk, 4);
    }
    thrmgr_destroy(pool);
}

TEST(terminating_a_group_keeps_the_order_of_the_other_jobs) {
    threadpool_t *pool = fresh_pool(1, 4 * JOBS);
    jobgroup_t *group = thrmgr_group_new();
    gate_t gate = {0};
    tally_t tally = {0};
    hold_workers(pool, &gate, 1);
    for (int i = 0; i < JOBS; i++) {
        const thrmgr_job_t doomed = in_group(group, tally_job(&tally));
        submit(pool, ticket_job(i));
        if (i % 5 == 0) submit(pool, i % 2 ? in_bulk(doomed) : doomed);
    }
    thrmgr_group_terminate(group);
    thrmgr_group_release(group);
    gate_open(&gate);
    thrmgr_destroy(pool);
    assert_each_lane_in_order();
    assert_tally(&tally, 0, JOBS / 5);
}

static void submit_tickets(threadpool_t *pool, int from, int to) {
    for (int i = from; i < to; i++) submit(pool, ticket_job(i));
}

TEST(new_jobs_leave_the_rest_of_a_half_run_backlog_alone) {
    threadpool_t *pool = fresh_pool(1, 4 * JOBS);
    gate_t start = {0};
    gate_t midway = {0};
    hold_workers(pool, &start, 1);
    submit_tickets(pool, 0, 1000);
    submit(pool, job_of(gate_pass, &midway));
    submit_tickets(pool, 1000, 2000);
    gate_open(&start);
    counter_wait(&midway.arrived, 1);
    submit_tickets(pool, 2000, JOBS);
    gate_open(&midway);
    thrmgr_destroy(pool);
    assert_each_lane_in_order();
}

/* The jobs that leave out of turn would fill more than the memory of those that wait ahead. */
TEST(jobs_that_leave_out_of_turn_give_no_later_job_the_place_of_an_earlier) {
    enum { AHEAD = 1000, LEAVING = 900 };
    for (int dropped = 0; dropped < 2; dropped++) {
        threadpool_t *pool = fresh_pool(1, 4 * JOBS);
        jobgroup_t *group = thrmgr_group_new();
        tally_t tally = {0};
        actor_t job = {0};
        actor_start_job(&job, pool, NULL);
        submit_tickets(pool, 0, AHEAD);
        submit_times(pool, in_group(group, tally_job(&tally)), LEAVING);
        if (dropped) thrmgr_group_terminate(group);
        if (!dropped) assert_int_equal(actor_do(&job, call_group_wait(group, THRMGR_FOREVER)), 0);
        submit_tickets(pool, AHEAD, JOBS);
        actor_finish(&job);
        thrmgr_destroy(pool);
        thrmgr_group_release(group);
        assert_each_lane_in_order();
        assert_tally(&tally, dropped ? 0 : LEAVING, dropped ? LEAVING : 0);
    }
}

TEST(the_next_job_can_be_dropped_while_its_forerunner_runs) {
    threadpool_t *pool = fresh_pool(1, 4 * JOBS);
    jobgroup_t *group = thrmgr_group_new();
    gate_t gate = {0};
    tally_t tally = {0};
    actor_t job = {0};
    hold_workers(pool, &gate, 1);
    submit(pool, actor_job(&job));
    submit(pool, in_group(group, tally_job(&tally)));
    submit_tickets(pool, 0, JOBS);
    gate_open(&gate);
    actor_wait_started(&job);
    thrmgr_group_terminate(group);
    actor_finish(&job);
    thrmgr_destroy(pool);
    thrmgr_group_release(group);
    assert_each_lane_in_order();
    assert_tally(&tally, 0, 1);
}

/* The worker has looked at the job after the event, which then moves up to close the gap. */
TEST(a_job_that_waits_behind_an_event_survives_the_closing_of_a_gap) {
    enum { AHEAD = 400, GAP = 300 };
    threadpool_t *pool = fresh_pool(1, 4 * JOBS);
    thrmgr_strand_t *strand = strand_new(pool, 0);
    jobgroup_t *group = thrmgr_group_new();
    gate_t gate = {0};
    actor_t event = {0};
    hold_workers(pool, &gate, 1);
    submit_tickets(pool, 0, AHEAD);
    post(strand, actor_job(&event));
    submit(pool, ticket_job(AHEAD));
    submit_times(pool, in_group(group, job_of(do_nothing, NULL)), GAP);
    thrmgr_group_terminate(group);
    gate_open(&gate);
    actor_wait_started(&event);
    submit_tickets(pool, AHEAD + 1, JOBS);
    actor_finish(&event);
    thrmgr_strand_release(strand);
    thrmgr_destroy(pool);
    thrmgr_group_release(group);
    assert_each_lane_in_order();
}

typedef struct parent {
    threadpool_t *pool;
    jobgroup_t *group;
    counter_t stop;
} parent_t;

static void spawn_successor(void *arg) {
    parent_t *parent = arg;
    if (counter_get(&parent->stop) > 0) return;
    submit(parent->pool, in_group(parent->group, job_of(spawn_successor, parent)));
}

TEST(an_endless_line_of_grouped_jobs_does_not_starve_the_lanes) {
    parent_t parent = {.pool = pool_new(1, 16), .group = thrmgr_group_new()};
    counter_t ran = {0};
    spawn_successor(&parent);
    WAIT_UNTIL(stats_of(parent.pool).completed > 10);
    submit(parent.pool, job_of(counter_job, &ran));
    submit(parent.pool, in_bulk(job_of(counter_job, &ran)));
    counter_wait(&ran, 2);
    counter_add(&parent.stop, 1);
    assert_int_equal(thrmgr_group_wait(parent.group, THRMGR_FOREVER), 0);
    thrmgr_group_release(parent.group);
    thrmgr_destroy(parent.pool);
}

TEST(blocked_producers_enter_in_order_of_arrival) {
    threadpool_t *pool = fresh_pool(1, 2);
    gate_t gate = {0};
    actor_t producers[8] = {0};
    submit_times(pool, job_of(gate_pass, &gate), 2);
    for (int i = 0; i < COUNT_OF(producers); i++) {
        actor_start_thread(&producers[i]);
        actor_block_in(&producers[i], call_submit(pool, ticket_job(i), THRMGR_FOREVER));
    }
    gate_open(&gate);
    for (int i = 0; i < COUNT_OF(producers); i++) assert_int_equal(actor_finish(&producers[i]), 0);
    thrmgr_destroy(pool);
    for (int i = 0; i < COUNT_OF(producers); i++) assert_int_equal(starts[i], i);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
