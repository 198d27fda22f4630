/* Threads that are blocked cost nothing, and only those on a true cycle are refused. */
#include "support/support.h"

enum { MAX_JOBS = 2000 };

/* Jobs that all run at once, and each make one call when the gate opens. */
static struct crowd {
    struct member {
        call_t call;
        pid_t tid;
        int result;
    } members[MAX_JOBS];
    int count;
    gate_t start;
    counter_t calling;
} crowd;

static threadpool_t *wide_pool(int threads, int queue_max) {
    return pool_from((thrmgr_config_t){
        .max_threads = threads, .queue_max = queue_max, .stack_size = 256 * 1024});
}

static void make_call(void *arg) {
    struct member *member = arg;
    member->tid = current_tid();
    gate_pass(&crowd.start);
    counter_job(&crowd.calling);
    member->result = member->call.make(&member->call);
}

static void crowd_add(threadpool_t *pool, jobgroup_t *group, call_t call) {
    struct member *member = &crowd.members[crowd.count++];
    member->call = call;
    submit(pool, in_group(group, job_of(make_call, member)));
}

static void crowd_start(void) {
    counter_wait(&crowd.start.arrived, crowd.count);
    gate_open(&crowd.start);
    counter_wait(&crowd.calling, crowd.count);
}

static int refusals_among(int first, int count) {
    int refusals = 0;
    for (int i = first; i < first + count; i++) {
        if (crowd.members[i].result == 0) continue;
        assert_int_equal(crowd.members[i].result, EDEADLK);
        refusals++;
    }
    return refusals;
}

static void crowd_reset(void) { memset(&crowd, 0, sizeof crowd); }

static long times_the_crowd_has_slept(void) {
    static const char label[] = "\nvoluntary_ctxt_switches:";
    long sum = 0;
    for (int i = 0; i < crowd.count; i++) {
        char text[8192];
        assert_non_null(read_thread_file(crowd.members[i].tid, "status", text, sizeof text));
        sum += strtol(strstr(text, label) + strlen(label), NULL, 10);
    }
    return sum;
}

/* Falling asleep takes a few wake-ups, so it tries several times. One thread may look for cycles.
 */
static void assert_crowd_sleeps_through_the_work_of(threadpool_t *pool) {
    long wakeups = 0;
    for (int tries = 0; tries < 8; tries++) {
        const long before = times_the_crowd_has_slept();
        for (int i = 0; i < 8; i++) {
            if (pool != NULL) submit(pool, job_of(do_nothing, NULL));
            outlast_a_short_timeout();
        }
        wakeups = times_the_crowd_has_slept() - before;
        if (wakeups <= 2) return;
    }
    fail_msg("%d blocked threads woke %ld times", crowd.count, wakeups);
}

TEST(jobs_that_wait_for_a_full_strand_sleep_while_their_pool_works) {
    const int jobs = scaled(200, 20);
    threadpool_t *pool = wide_pool(jobs + 2, 0);
    thrmgr_strand_t *strand = strand_new(pool, 1);
    gate_t stuck = {0};
    tally_t tally = {0};
    crowd_reset();
    hold_strand(strand, &stuck);
    post(strand, tally_job(&tally));
    for (int i = 0; i < jobs; i++)
        crowd_add(pool, NULL, call_post(strand, tally_job(&tally), THRMGR_FOREVER));
    crowd_start();
    assert_crowd_sleeps_through_the_work_of(pool);
    gate_open(&stuck);
    drain(pool);
    stage_end((stage_t){pool, strand});
    assert_tally(&tally, jobs + 1, 0);
}

TEST(jobs_that_wait_for_a_group_sleep_while_their_pool_works) {
    const int jobs = scaled(200, 20);
    threadpool_t *pool = wide_pool(jobs + 2, 0);
    jobgroup_t *group = thrmgr_group_new();
    gate_t stuck = {0};
    crowd_reset();
    submit(pool, in_group(group, job_of(gate_pass, &stuck)));
    for (int i = 0; i < jobs; i++) crowd_add(pool, NULL, call_group_wait(group, THRMGR_FOREVER));
    crowd_start();
    assert_crowd_sleeps_through_the_work_of(pool);
    gate_open(&stuck);
    thrmgr_destroy(pool);
    thrmgr_group_release(group);
    assert_int_equal(refusals_among(0, jobs), 0);
}

TEST(back_pressure_through_three_pools_wakes_nobody_and_refuses_nothing) {
    const int jobs = scaled(200, 10);
    threadpool_t *pools[] = {wide_pool(jobs, jobs), wide_pool(jobs, jobs), pool_new(1, 1)};
    gate_t stuck = {0};
    tally_t tally = {0};
    crowd_reset();
    hold_workers(pools[2], &stuck, 1);
    for (int i = 0; i < 2 * jobs; i++)
        crowd_add(pools[i % 2], NULL,
                  call_submit(pools[i % 2 + 1], tally_job(&tally), THRMGR_FOREVER));
    crowd_start();
    assert_crowd_sleeps_through_the_work_of(NULL);
    gate_open(&stuck);
    for (int i = 0; i < COUNT_OF(pools); i++) {
        drain(pools[i]);
        thrmgr_destroy(pools[i]);
    }
    assert_tally(&tally, 2 * jobs, 0);
}

TEST(one_refusal_frees_two_full_pools_whose_jobs_all_submit_to_the_other) {
    const int jobs = scaled(MAX_JOBS, 40);
    threadpool_t *pools[] = {wide_pool(jobs / 2, jobs / 2), wide_pool(jobs / 2, jobs / 2)};
    tally_t tally = {0};
    crowd_reset();
    for (int i = 0; i < jobs; i++)
        crowd_add(pools[i % 2], NULL,
                  call_submit(pools[1 - i % 2], tally_job(&tally), THRMGR_FOREVER));
    crowd_start();
    for (int i = 0; i < 2; i++) drain(pools[i]);
    for (int i = 0; i < 2; i++) thrmgr_destroy(pools[i]);
    assert_int_equal(refusals_among(0, jobs), 1);
    assert_tally(&tally, jobs - 1, 0);
}

/* In each figure every job waits for the next, and the last for the first one after the tail. */
static void assert_one_refusal_on_each_ring(int figures, int tail, int ring) {
    static jobgroup_t *groups[MAX_JOBS];
    const int size = tail + ring;
    const int jobs = figures * size;
    threadpool_t *pool = wide_pool(jobs, jobs);
    crowd_reset();
    for (int i = 0; i < jobs; i++) groups[i] = thrmgr_group_new();
    for (int i = 0; i < jobs; i++) {
        const int next = (i + 1) % size != 0 ? i + 1 : i + 1 - ring;
        crowd_add(pool, groups[i], call_group_wait(groups[next], THRMGR_FOREVER));
    }
    crowd_start();
    thrmgr_destroy(pool);
    for (int i = 0; i < jobs; i++) thrmgr_group_release(groups[i]);
    for (int first = 0; first < jobs; first += size) {
        assert_int_equal(refusals_among(first, tail), 0);
        assert_int_equal(refusals_among(first + tail, ring), 1);
    }
}

TEST(one_refusal_frees_a_long_ring) { assert_one_refusal_on_each_ring(1, 0, scaled(MAX_JOBS, 40)); }

TEST(no_wait_that_only_leads_into_a_ring_is_refused) {
    assert_one_refusal_on_each_ring(1, scaled(500, 30), 3);
}

TEST(each_of_many_rings_gets_one_refusal) {
    assert_one_refusal_on_each_ring(scaled(200, 10), 2, 2);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
