/* While a worker goes through a backlog, whatever changes takes effect before its next job. */
#include "support/support.h"

/* A pool of one worker, which is held until the jobs of the test are all queued. */
typedef struct backlog {
    threadpool_t *pool;
    gate_t start;
} backlog_t;

static void backlog_hold(backlog_t *backlog, int queue_max) {
    *backlog = (backlog_t){.pool = pool_new(1, queue_max)};
    hold_workers(backlog->pool, &backlog->start, 1);
}

static void backlog_run_to(backlog_t *backlog, actor_t *actor) {
    gate_open(&backlog->start);
    actor_wait_started(actor);
}

static thrmgr_job_t in_lane(thrmgr_lane_t lane, thrmgr_job_t job) {
    job.lane = lane;
    return job;
}

/* A 'b' stands for a bulk job. */
static void submit_letters(threadpool_t *pool, trail_t *trail, const char *letters) {
    for (; *letters != '\0'; letters++) {
        const thrmgr_job_t job = trail_job(trail, *letters);
        submit(pool, *letters == 'b' ? in_bulk(job) : job);
    }
}

TEST(jobs_that_come_to_the_other_lane_get_their_share_at_once) {
    static const char *const letters[] = {"ssssssssss", "bbb"};
    for (thrmgr_lane_t lane = THRMGR_SINGLE; lane <= THRMGR_BULK; lane++) {
        backlog_t backlog;
        trail_t trail = {0};
        actor_t first = {0};
        backlog_hold(&backlog, 32);
        submit(backlog.pool, in_lane(lane, actor_job(&first)));
        submit_letters(backlog.pool, &trail, letters[lane]);
        backlog_run_to(&backlog, &first);
        submit_letters(backlog.pool, &trail, letters[1 - lane]);
        actor_finish(&first);
        thrmgr_destroy(backlog.pool);
        assert_string_equal(trail.text, "ssssbssssbssb");
    }
}

TEST(an_event_passes_the_queued_jobs_which_keep_their_order) {
    for (int drops = 0; drops < 2; drops++) {
        backlog_t backlog;
        trail_t trail = {0};
        jobgroup_t *group = thrmgr_group_new();
        backlog_hold(&backlog, 32);
        thrmgr_strand_t *strand = strand_new(backlog.pool, 0);
        submit_letters(backlog.pool, &trail, "12");
        submit(backlog.pool, in_group(group, trail_job(&trail, 'g')));
        post(strand, trail_job(&trail, 'e'));
        submit_letters(backlog.pool, &trail, "34");
        if (drops) thrmgr_group_terminate(group);
        gate_open(&backlog.start);
        drain(backlog.pool);
        assert_string_equal(trail.text, drops ? "Ge1234" : "e12g34");
        thrmgr_group_release(group);
        thrmgr_strand_release(strand);
        thrmgr_destroy(backlog.pool);
    }
}

TEST(a_request_for_exclusive_mode_stops_the_next_job) {
    backlog_t backlog;
    tally_t tally = {0};
    actor_t first = {0};
    actor_t holder = {0};
    backlog_hold(&backlog, 8);
    submit(backlog.pool, actor_job(&first));
    submit_times(backlog.pool, tally_job(&tally), 3);
    backlog_run_to(&backlog, &first);
    actor_start_thread(&holder);
    actor_block_in(&holder, call_exclusive_begin(backlog.pool, THRMGR_FOREVER));
    actor_finish(&first);
    assert_int_equal(actor_result(&holder), 0);
    assert_tally(&tally, 0, 0);
    assert_int_equal(actor_do(&holder, call_exclusive_end(backlog.pool)), 0);
    actor_finish(&holder);
    thrmgr_destroy(backlog.pool);
    assert_tally(&tally, 3, 0);
}

TEST(the_next_job_does_not_inherit_exclusive_mode_of_another_pool) {
    backlog_t backlog;
    threadpool_t *other = pool_new(1, 8);
    actor_t first = {0};
    actor_t next = {0};
    backlog_hold(&backlog, 8);
    submit(backlog.pool, actor_job(&first));
    submit(backlog.pool, actor_job(&next));
    backlog_run_to(&backlog, &first);
    assert_int_equal(actor_do(&first, call_exclusive_begin(other, 0)), 0);
    actor_finish(&first);
    assert_int_equal(actor_do(&next, call_exclusive_end(other)), EPERM);
    actor_finish(&next);
    thrmgr_destroy(backlog.pool);
    thrmgr_destroy(other);
}

TEST(a_worker_beyond_a_lower_limit_leaves_the_next_job) {
    threadpool_t *pool = pool_new(2, 16);
    gate_t start = {0};
    gate_t rest = {0};
    actor_t firsts[2] = {0};
    hold_workers(pool, &start, 2);
    for (int i = 0; i < 2; i++) submit(pool, actor_job(&firsts[i]));
    submit_times(pool, job_of(gate_pass, &rest), 4);
    gate_open(&start);
    for (int i = 0; i < 2; i++) actor_wait_started(&firsts[i]);
    assert_int_equal(thrmgr_resize(pool, 0, 1), 0);
    actor_finish(&firsts[0]);
    WAIT_UNTIL(stats_of(pool).threads_live == 1 || counter_get(&rest.arrived) != 0);
    assert_int_equal(counter_get(&rest.arrived), 0);
    actor_finish(&firsts[1]);
    gate_open(&rest);
    thrmgr_destroy(pool);
}

TEST(the_first_free_place_lets_a_blocked_producer_in_though_the_next_job_blocks) {
    for (thrmgr_lane_t lane = THRMGR_SINGLE; lane <= THRMGR_BULK; lane++) {
        backlog_t backlog;
        gate_t rest = {0};
        const thrmgr_job_t blocks = in_lane(lane, job_of(gate_pass, &rest));
        actor_t first = {0};
        actor_t producer = {0};
        backlog_hold(&backlog, 8);
        submit(backlog.pool, in_lane(lane, actor_job(&first)));
        submit(backlog.pool, blocks);
        backlog_run_to(&backlog, &first);
        while (try_submit(backlog.pool, blocks) == 0) continue;
        actor_start_thread(&producer);
        actor_block_in(&producer, call_submit(backlog.pool, blocks, THRMGR_FOREVER));
        outlast_a_short_timeout(); /* so that the producer is in its longest sleep */
        actor_finish(&first);
        assert_int_equal(actor_finish(&producer), 0);
        gate_open(&rest);
        thrmgr_destroy(backlog.pool);
    }
}

TEST(each_job_counts_in_its_own_group_and_in_the_statistics) {
    enum { JOBS = 7 };
    jobgroup_t *const one = thrmgr_group_new();
    jobgroup_t *const two = thrmgr_group_new();
    jobgroup_t *const groups[JOBS] = {NULL, one, one, two, two, NULL, NULL};
    actor_t jobs[JOBS] = {0};
    backlog_t backlog;
    backlog_hold(&backlog, 8);
    for (int i = 0; i < JOBS; i++) submit(backlog.pool, in_group(groups[i], actor_job(&jobs[i])));
    gate_open(&backlog.start);
    for (int i = 0; i < JOBS; i++) {
        actor_wait_started(&jobs[i]);
        assert_int_equal(thrmgr_group_wait(one, 0), i <= 2 ? EAGAIN : 0);
        assert_int_equal(thrmgr_group_wait(two, 0), i <= 4 ? EAGAIN : 0);
        const thrmgr_stats_t stats = stats_of(backlog.pool);
        assert_int_equal(stats.completed, 1 + i);
        assert_int_equal(stats.running, 1);
        assert_int_equal(stats.queued_single, JOBS - 1 - i);
        if (i == 2) thrmgr_group_terminate(one);
        assert_int_equal(actor_do(&jobs[i], call_cancelled()), i == 2);
        actor_finish(&jobs[i]);
    }
    thrmgr_destroy(backlog.pool);
    thrmgr_group_release(one);
    thrmgr_group_release(two);
}

static void exit_thread(void *arg) { pthread_exit(arg); }

TEST(a_later_job_that_exits_its_thread_ends_in_its_own_group) {
    backlog_t backlog;
    tally_t tally = {0};
    jobgroup_t *group = thrmgr_group_new();
    backlog_hold(&backlog, 8);
    submit(backlog.pool, tally_job(&tally));
    submit(backlog.pool, in_group(group, tally_job(&tally)));
    submit(backlog.pool, in_group(group, job_of(exit_thread, NULL)));
    submit(backlog.pool, tally_job(&tally));
    gate_open(&backlog.start);
    assert_int_equal(thrmgr_group_wait(group, THRMGR_FOREVER), 0);
    drain(backlog.pool);
    assert_int_equal(stats_of(backlog.pool).completed, 5);
    assert_tally(&tally, 3, 0);
    thrmgr_group_release(group);
    thrmgr_destroy(backlog.pool);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
