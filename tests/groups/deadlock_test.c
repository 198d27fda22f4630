/* Waits that could never end are refused, and waits that only look so are not. */
#include "support/support.h"

/* Two pools of the same shape, two groups, and two jobs. */
typedef struct pair {
    threadpool_t *pools[2];
    jobgroup_t *groups[2];
    actor_t jobs[2];
    tally_t tally;
} pair_t;

static void pair_init(pair_t *pair, int threads, int queue_max) {
    *pair = (pair_t){.pools = {pool_new(threads, queue_max), pool_new(threads, queue_max)},
                     .groups = {thrmgr_group_new(), thrmgr_group_new()}};
}

/* Puts job i in pool i and group i. */
static void pair_start(pair_t *pair, int threads, int queue_max) {
    pair_init(pair, threads, queue_max);
    for (int i = 0; i < 2; i++) actor_start_job(&pair->jobs[i], pair->pools[i], pair->groups[i]);
}

static void pair_free(pair_t *pair) {
    for (int i = 0; i < 2; i++) drain(pair->pools[i]);
    for (int i = 0; i < 2; i++) {
        thrmgr_destroy(pair->pools[i]);
        thrmgr_group_release(pair->groups[i]);
    }
}

static int first_to_answer(const actor_t *actors, int count) {
    for (int i = 0;; i = (i + 1) % count) {
        if (actor_has_answered(&actors[i])) return i;
        pause_briefly();
    }
}

/* Has each job make its call, which together form a cycle. One of them gets EDEADLK, and once that
 * job has ended the other call succeeds. */
static void expect_one_refusal(pair_t *pair, call_t first, call_t second) {
    actor_t *jobs = pair->jobs;
    actor_block_in(&jobs[0], first);
    actor_begin(&jobs[1], second);
    const int refused = first_to_answer(jobs, 2);
    assert_int_equal(actor_finish(&jobs[refused]), EDEADLK);
    assert_int_equal(actor_finish(&jobs[!refused]), 0);
    pair_free(pair);
}

TEST(a_job_cannot_drain_its_pool_or_wait_for_its_group) {
    static const int timeouts[] = {THRMGR_FOREVER, LONG_MS};
    pair_t pair;
    pair_start(&pair, 2, 8);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(actor_do(&pair.jobs[i], call_drain(pair.pools[i], timeouts[i])), EDEADLK);
        actor_begin(&pair.jobs[i], call_group_wait(pair.groups[i], timeouts[i]));
        assert_int_equal(actor_finish(&pair.jobs[i]), EDEADLK);
    }
    pair_free(&pair);
}

TEST(a_nested_job_cannot_wait_for_the_group_of_the_job_below_it) {
    for (int queue_max = 1; queue_max <= 2; queue_max++) { /* nested by submit, then by wait */
        pair_t pair;
        pair_init(&pair, 1, queue_max);
        actor_t *outer = &pair.jobs[0];
        actor_t *inner = &pair.jobs[1];
        const thrmgr_job_t child = in_group(pair.groups[1], actor_job(inner));
        actor_start_job(outer, pair.pools[0], pair.groups[0]);
        actor_begin(outer, call_submit(pair.pools[0], child, THRMGR_FOREVER));
        if (queue_max == 2) actor_begin(outer, call_group_wait(pair.groups[1], THRMGR_FOREVER));
        actor_begin(inner, call_group_wait(pair.groups[0], THRMGR_FOREVER));
        assert_int_equal(actor_finish(inner), EDEADLK);
        assert_int_equal(actor_finish(outer), 0);
        pair_free(&pair);
    }
}

TEST(two_jobs_of_one_pool_cannot_wait_for_each_other) {
    for (int threads = 2; threads <= 3; threads++) { /* without a worker to spare, and with one */
        pair_t pair;
        pair_init(&pair, threads, 8);
        for (int i = 0; i < 2; i++) actor_start_job(&pair.jobs[i], pair.pools[0], pair.groups[i]);
        expect_one_refusal(&pair, call_group_wait(pair.groups[1], THRMGR_FOREVER),
                           call_group_wait(pair.groups[0], THRMGR_FOREVER));
    }
}

enum { BY_GROUP, BY_DRAIN, BY_ROOM, WAYS };

static call_t wait_for_job(pair_t *pair, int job, int way) {
    if (way == BY_GROUP) return call_group_wait(pair->groups[job], THRMGR_FOREVER);
    if (way == BY_DRAIN) return call_drain(pair->pools[job], THRMGR_FOREVER);
    return call_submit(pair->pools[job], tally_job(&pair->tally), THRMGR_FOREVER);
}

TEST(jobs_of_two_pools_cannot_wait_for_each_other_in_any_way) {
    for (int ways = 0; ways < WAYS * WAYS; ways++) {
        pair_t pair;
        pair_start(&pair, 1 + ways % 2, 1);
        expect_one_refusal(&pair, wait_for_job(&pair, 1, ways / WAYS),
                           wait_for_job(&pair, 0, ways % WAYS));
    }
}

TEST(two_pools_cannot_wait_for_jobs_queued_behind_each_others_waiter) {
    pair_t pair;
    pair_init(&pair, 1, 8);
    for (int i = 0; i < 2; i++) {
        actor_start_job(&pair.jobs[i], pair.pools[i], NULL);
        submit(pair.pools[i], in_group(pair.groups[i], tally_job(&pair.tally)));
    }
    expect_one_refusal(&pair, call_group_wait(pair.groups[1], THRMGR_FOREVER),
                       call_group_wait(pair.groups[0], THRMGR_FOREVER));
    assert_tally(&pair.tally, 2, 0);
}

TEST(a_cycle_that_closes_when_the_last_free_job_ends_is_broken) {
    pair_t pair;
    gate_t gate = {0};
    pair_start(&pair, 2, 8);
    submit(pair.pools[1], in_group(pair.groups[1], job_of(gate_pass, &gate)));
    counter_wait(&gate.arrived, 1);
    actor_block_in(&pair.jobs[0], call_group_wait(pair.groups[1], THRMGR_FOREVER));
    actor_begin(&pair.jobs[1], call_group_wait(pair.groups[0], THRMGR_FOREVER));
    actor_is_blocked(&pair.jobs[1]);
    gate_open(&gate);
    const int refused = first_to_answer(pair.jobs, 2);
    assert_int_equal(actor_finish(&pair.jobs[refused]), EDEADLK);
    assert_int_equal(actor_finish(&pair.jobs[!refused]), 0);
    pair_free(&pair);
}

enum { RING = 5 };

TEST(a_chain_of_waits_is_left_alone_until_it_becomes_a_ring) {
    for (int closed = 0; closed < 2; closed++) {
        threadpool_t *pools[RING];
        actor_t jobs[RING] = {0};
        for (int i = 0; i < RING; i++) {
            pools[i] = pool_new(1, 4);
            actor_start_job(&jobs[i], pools[i], NULL);
        }
        for (int i = 0; i < RING - 1; i++) {
            actor_block_in(&jobs[i], call_drain(pools[i + 1], THRMGR_FOREVER));
        }
        if (closed) actor_begin(&jobs[RING - 1], call_drain(pools[0], THRMGR_FOREVER));
        const int first = first_to_answer(jobs, RING);
        for (int i = 0; i < RING; i++) {
            const int answer = actor_finish(&jobs[(first + RING - i) % RING]);
            assert_int_equal(answer, closed && i == 0 ? EDEADLK : 0);
        }
        for (int i = 0; i < RING; i++) thrmgr_destroy(pools[i]);
    }
}

TEST(a_cycle_with_a_timed_wait_in_it_does_not_refuse_the_untimed_one) {
    pair_t pair;
    pair_start(&pair, 1, 8);
    actor_begin(&pair.jobs[0], call_group_wait(pair.groups[1], 5 * SHORT_MS));
    actor_is_blocked(&pair.jobs[0]);
    actor_block_in(&pair.jobs[1], call_group_wait(pair.groups[0], THRMGR_FOREVER));
    assert_int_equal(actor_finish(&pair.jobs[0]), ETIMEDOUT);
    assert_int_equal(actor_finish(&pair.jobs[1]), 0);
    pair_free(&pair);
}

TEST(a_wait_for_room_that_a_third_job_can_end_is_no_cycle) {
    pair_t pair;
    gate_t gate = {0};
    pair_start(&pair, 2, 2);
    hold_workers(pair.pools[1], &gate, 1);
    actor_block_in(&pair.jobs[0], wait_for_job(&pair, 1, BY_ROOM));
    actor_block_in(&pair.jobs[1], wait_for_job(&pair, 0, BY_GROUP));
    gate_open(&gate);
    assert_int_equal(actor_finish(&pair.jobs[0]), 0);
    assert_int_equal(actor_finish(&pair.jobs[1]), 0);
    pair_free(&pair);
}

typedef struct errand {
    threadpool_t *pool;
    counter_t *ran;
} errand_t;

static void delegate_and_wait(void *arg) {
    const errand_t *errand = arg;
    jobgroup_t *group = thrmgr_group_new();
    submit_times(errand->pool, in_group(group, job_of(counter_job, errand->ran)), 3);
    EXPECT_EQ(thrmgr_group_wait(group, THRMGR_FOREVER), 0);
    thrmgr_group_release(group);
}

TEST(a_busy_pipeline_of_pools_is_never_taken_for_a_cycle) {
    pair_t pair;
    counter_t ran = {0};
    pair_init(&pair, 3, 4);
    errand_t errands[] = {{pair.pools[0], &ran}, {pair.pools[1], &ran}};
    for (int i = 0; i < 1500; i++) {
        submit(pair.pools[i % 3 / 2], job_of(delegate_and_wait, &errands[i % 3 > 0]));
    }
    pair_free(&pair);
    assert_int_equal(counter_get(&ran), 4500);
}

/* Either the wait is refused, or destroy returns and leaves the pool to free itself. */
TEST(a_job_can_destroy_a_pool_whose_job_waits_for_it) {
    for (int destroy_first = 0; destroy_first < 2; destroy_first++) {
        pair_t pair;
        pair_start(&pair, 1, 8);
        const call_t calls[] = {call_destroy(pair.pools[1]),
                                call_group_wait(pair.groups[0], THRMGR_FOREVER)};
        actor_block_in(&pair.jobs[!destroy_first], calls[!destroy_first]);
        actor_begin(&pair.jobs[destroy_first], calls[destroy_first]);
        const int first = first_to_answer(pair.jobs, 2);
        assert_int_equal(actor_finish(&pair.jobs[first]), first == 1 ? EDEADLK : 0);
        assert_int_equal(actor_finish(&pair.jobs[!first]), 0);
        WAIT_UNTIL(pool_count() == 1 && !thread_exists(pair.jobs[1].tid));
        pair.pools[1] = pool_new(1, 1);
        pair_free(&pair);
    }
}

static void wait_for_all(void *group) { thrmgr_group_waitforall(group, NULL, NULL, NULL); }

TEST(of_two_waits_that_cannot_fail_the_one_with_a_queued_job_runs_it) {
    threadpool_t *first = pool_new(1, 8);
    threadpool_t *second = pool_new(1, 8);
    jobgroup_t *running = thrmgr_group_new();
    jobgroup_t *queued = thrmgr_group_new();
    actor_t outer = {0};
    actor_t inner = {0};
    tally_t tally = {0};
    actor_start_job(&outer, first, NULL);
    actor_start_job(&inner, second, running);
    submit(first, in_group(queued, tally_job(&tally)));
    actor_block_in(&inner, call_function(wait_for_all, queued));
    actor_begin(&outer, call_function(wait_for_all, running));
    actor_finish(&inner);
    actor_finish(&outer);
    assert_tally(&tally, 1, 0);
    thrmgr_destroy(first);
    thrmgr_destroy(second);
}

/* The outsider's job holds a place, but nothing would tell the worker if that job waited for it. */
TEST(a_worker_does_not_wait_for_room_from_a_job_that_an_outsider_runs) {
    threadpool_t *gated = pool_new(1, 8);
    threadpool_t *full = pool_new(1, 2);
    jobgroup_t *group = thrmgr_group_new();
    actor_t worker = {0};
    actor_t holder = {0};
    actor_t guest = {0};
    tally_t tally = {0};
    actor_start_job(&worker, full, NULL);
    actor_start_thread(&holder);
    assert_int_equal(actor_do(&holder, call_exclusive_begin(gated, THRMGR_FOREVER)), 0);
    submit(gated, in_group(group, job_of(do_nothing, NULL)));
    submit(full, in_group(group, actor_job(&guest)));
    actor_begin(&holder, call_function(wait_for_all, group));
    actor_wait_started(&guest);

    assert_int_equal(actor_do(&worker, call_submit(full, tally_job(&tally), THRMGR_FOREVER)), 0);
    assert_tally(&tally, 1, 0);
    actor_finish(&guest);
    actor_result(&holder);
    assert_int_equal(actor_do(&holder, call_exclusive_end(gated)), 0);
    actor_finish(&holder);
    actor_finish(&worker);
    thrmgr_destroy(gated);
    thrmgr_destroy(full);
}

TEST(a_job_that_the_exclusive_holder_needs_runs_when_no_wait_can_fail) {
    threadpool_t *gated = pool_new(1, 8);
    threadpool_t *other = pool_new(1, 8);
    jobgroup_t *running = thrmgr_group_new();
    jobgroup_t *queued = thrmgr_group_new();
    actor_t job = {0};
    actor_t holder = {0};
    tally_t tally = {0};
    actor_start_job(&job, other, running);
    actor_start_thread(&holder);
    assert_int_equal(actor_do(&holder, call_exclusive_begin(gated, THRMGR_FOREVER)), 0);
    submit(gated, in_group(queued, tally_job(&tally)));
    actor_block_in(&job, call_function(wait_for_all, queued));
    outlast_a_short_timeout();
    assert_tally(&tally, 0, 0);
    actor_begin(&holder, call_function(wait_for_all, running));
    actor_finish(&job);
    actor_result(&holder);
    assert_tally(&tally, 1, 0);
    assert_int_equal(actor_do(&holder, call_exclusive_end(gated)), 0);
    actor_finish(&holder);
    thrmgr_destroy(gated);
    thrmgr_destroy(other);
}

TEST(a_worker_that_runs_an_event_makes_no_room) {
    threadpool_t *pool = pool_new(2, 1);
    thrmgr_strand_t *strand = NULL;
    gate_t gate = {0};
    actor_t job = {0};
    tally_t tally = {0};
    const thrmgr_job_t event = job_of(gate_pass, &gate);
    assert_int_equal(thrmgr_strand_create(pool, NULL, &strand), 0);
    assert_int_equal(thrmgr_strand_submit(strand, &event, 0), 0);
    counter_wait(&gate.arrived, 1);
    actor_start_job(&job, pool, NULL);
    assert_int_equal(actor_do(&job, call_submit(pool, tally_job(&tally), THRMGR_FOREVER)), 0);
    assert_tally(&tally, 1, 0);
    actor_finish(&job);
    gate_open(&gate);
    thrmgr_strand_release(strand);
    thrmgr_destroy(pool);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
