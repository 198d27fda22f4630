/* Jobs that submit to their own pool, or wait for its work. */
#include "support/support.h"

typedef struct family {
    threadpool_t *pool;
    thrmgr_lane_t lane;
    gate_t gate;
    tally_t children;
} family_t;

static void submit_children(void *arg) {
    family_t *family = arg;
    thrmgr_job_t child = tally_job(&family->children);
    child.lane = family->lane;
    gate_pass(&family->gate);
    submit_times(family->pool, child, 50);
}

static void wait_for_children(void *arg) {
    family_t *family = arg;
    jobgroup_t *group = thrmgr_group_new();
    thrmgr_job_t child = in_group(group, tally_job(&family->children));
    child.lane = family->lane;
    gate_pass(&family->gate);
    submit_times(family->pool, child, 50);
    EXPECT_EQ(thrmgr_group_wait(group, THRMGR_FOREVER), 0);
    thrmgr_group_release(group);
}

/* Puts a parent on every worker, for several widths, bounds and both lanes. */
static void raise_families(thrmgr_fn parent) {
    static const int shapes[][2] = {{1, 1}, {1, 4}, {1, 999}, {4, 4}, {4, 9}, {4, 999}, {16, 20}};
    for (int i = 0; i < 2 * COUNT_OF(shapes); i++) {
        const int threads = shapes[i / 2][0];
        family_t family = {.pool = pool_new(threads, shapes[i / 2][1]),
                           .lane = i % 2 ? THRMGR_BULK : THRMGR_SINGLE};
        submit_times(family.pool, job_of(parent, &family), threads);
        counter_wait(&family.gate.arrived, threads);
        gate_open(&family.gate);
        drain(family.pool);
        assert_tally(&family.children, 50 * threads, 0);
        assert_int_equal(stats_of(family.pool).threads_started, threads);
        assert_int_equal(stats_of(family.pool).accepted, 51 * threads);
        assert_int_equal(stats_of(family.pool).completed, 51 * threads);
        thrmgr_destroy(family.pool);
    }
}

TEST(jobs_can_submit_into_their_own_full_pool) { raise_families(submit_children); }

TEST(parents_on_every_worker_can_wait_for_their_children) { raise_families(wait_for_children); }

typedef struct node {
    threadpool_t *pool;
    int height, leaves;
} node_t;

static void count_leaves(void *arg) {
    node_t *node = arg;
    node->leaves = 1;
    if (node->height == 0) return;
    node_t children[] = {{node->pool, node->height - 1, 0}, {node->pool, node->height - 1, 0}};
    jobgroup_t *group = thrmgr_group_new();
    submit(node->pool, in_group(group, job_of(count_leaves, &children[0])));
    submit(node->pool, in_group(group, in_bulk(job_of(count_leaves, &children[1]))));
    EXPECT_EQ(thrmgr_group_wait(group, THRMGR_FOREVER), 0);
    thrmgr_group_release(group);
    node->leaves = children[0].leaves + children[1].leaves;
}

TEST(a_tree_of_waits_finishes_even_in_a_pool_being_destroyed) {
    static const int shapes[][2] = {{1, 1}, {1, 1024}, {2, 3}, {4, 8}, {4, 1024}, {16, 4}};
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        node_t root = {.pool = pool_new(shapes[i][0], shapes[i][1]), .height = 10};
        submit(root.pool, job_of(count_leaves, &root));
        thrmgr_destroy(root.pool);
        assert_int_equal(root.leaves, 1024);
    }
}

static void wait_for_only_child(void *arg) {
    node_t *node = arg;
    if (node->height-- == 0) return;
    jobgroup_t *group = thrmgr_group_new();
    submit(node->pool, in_group(group, job_of(wait_for_only_child, node)));
    EXPECT_EQ(thrmgr_group_wait(group, THRMGR_FOREVER), 0);
    thrmgr_group_release(group);
    node->leaves++;
}

TEST(a_deep_line_of_waits_finishes_whatever_the_bound) {
    static const int shapes[][2] = {{1, 1024}, {3, 1024}, {1, 2}, {3, 4}};
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        node_t line = {.pool = pool_new(shapes[i][0], shapes[i][1]), .height = 200};
        submit(line.pool, job_of(wait_for_only_child, &line));
        thrmgr_destroy(line.pool);
        assert_int_equal(line.leaves, 200);
    }
}

static void note_tid(void *tid) { *(pid_t *)tid = current_tid(); }

TEST(a_job_waits_for_room_while_another_worker_can_make_it) {
    threadpool_t *pool = pool_new(2, 2);
    gate_t gate = {0};
    actor_t job = {0};
    actor_t child = {0};
    actor_start_job(&job, pool, NULL);
    hold_workers(pool, &gate, 1);
    actor_block_in(&job, call_submit(pool, actor_job(&child), THRMGR_FOREVER));
    assert_false(actor_has_started(&child));
    gate_open(&gate);
    assert_int_equal(actor_result(&job), 0);
    actor_finish(&child);
    assert_int_not_equal(child.tid, job.tid);
    actor_finish(&job);
    thrmgr_destroy(pool);
}

TEST(a_job_runs_its_child_itself_when_no_worker_can_make_room) {
    threadpool_t *pool = pool_new(1, 2);
    tally_t queued = {0};
    actor_t job = {0};
    pid_t tid = 0;
    actor_start_job(&job, pool, NULL);
    submit(pool, tally_job(&queued));
    assert_int_equal(actor_do(&job, call_submit(pool, job_of(note_tid, &tid), THRMGR_FOREVER)), 0);
    assert_int_equal(tid, job.tid);
    assert_tally(&queued, 0, 0);
    actor_finish(&job);
    thrmgr_destroy(pool);
}

TEST(a_timed_submit_from_a_job_runs_nothing) {
    threadpool_t *pool = pool_new(1, 1);
    tally_t tally = {0};
    actor_t job = {0};
    actor_start_job(&job, pool, NULL);
    assert_int_equal(actor_do(&job, call_submit(pool, tally_job(&tally), 0)), EAGAIN);
    assert_int_equal(actor_do(&job, call_submit(pool, tally_job(&tally), SHORT_MS)), ETIMEDOUT);
    actor_finish(&job);
    thrmgr_destroy(pool);
    assert_tally(&tally, 0, 0);
}

/* The other worker could make room until it, too, begins to wait: for the submitter's group. */
TEST(a_job_waiting_for_room_goes_on_when_the_last_worker_blocks) {
    threadpool_t *pool = pool_new(2, 2);
    jobgroup_t *group = thrmgr_group_new();
    tally_t tally = {0};
    actor_t submitter = {0};
    actor_t waiter = {0};
    actor_start_job(&submitter, pool, group);
    actor_start_job(&waiter, pool, NULL);
    actor_block_in(&submitter, call_submit(pool, tally_job(&tally), THRMGR_FOREVER));
    actor_begin(&waiter, call_group_wait(group, THRMGR_FOREVER));
    assert_int_equal(actor_finish(&submitter), 0);
    assert_int_equal(actor_finish(&waiter), 0);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
    assert_tally(&tally, 1, 0);
}

typedef struct relay {
    threadpool_t *pool;
    int legs_left;
    uintptr_t deepest; /* the most stack in use, counted from a worker's first leg */
    counter_t done;
} relay_t;

static void run_next_leg(void *arg) {
    static __thread uintptr_t top;
    relay_t *relay = arg;
    const uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (here > top) top = here;
    if (top - here > relay->deepest) relay->deepest = top - here;
    if (--relay->legs_left == 0) {
        counter_add(&relay->done, 1);
        return;
    }
    EXPECT_EQ(thrmgr_run(relay->pool, run_next_leg, relay), 0);
}

static int keep_pool_full(const call_t *call) {
    while (counter_get(call->arg) == 0) submit(call->pool, job_of(do_nothing, NULL));
    return 0;
}

static void run_relay(int threads, int queue_max, int legs) {
    relay_t relay = {.pool = pool_new(threads, queue_max), .legs_left = legs};
    actor_t rival = {0};
    submit(relay.pool, job_of(run_next_leg, &relay));
    actor_start_thread(&rival);
    actor_begin(&rival, (call_t){.make = keep_pool_full, .pool = relay.pool, .arg = &relay.done});
    actor_finish(&rival);
    thrmgr_destroy(relay.pool);
    assert_int_equal(relay.legs_left, 0);
    /* ASan pads every local variable, which makes each level several times as large. */
    assert_in_range(relay.deepest, 0, (UNDER_ASAN ? 1024 : 256) << 10);
}

TEST(a_job_resubmits_itself_to_a_full_pool_in_constant_stack) {
    run_relay(1, 1, scaled(1000000, 20000));
    run_relay(1, 4, 10000);
    run_relay(2, 4, 10000);
}

typedef struct diver {
    threadpool_t *pool;
    int depth;
    bool surfaced;
    tally_t refused;
} diver_t;

static void dive(void *arg) {
    diver_t *diver = arg;
    if (diver->surfaced) return;
    const int depth = ++diver->depth;
    submit(diver->pool, job_of(dive, diver));
    if (diver->depth > depth) return;
    /* The new job has not run, so it is the one beyond the bound. */
    const thrmgr_job_t second = tally_job(&diver->refused);
    EXPECT_EQ(stats_of(diver->pool).queued_single, 1);
    EXPECT_EQ(thrmgr_submit(diver->pool, &second, THRMGR_FOREVER), EDEADLK);
    diver->surfaced = true;
}

TEST(past_the_depth_limit_one_job_is_queued_and_the_next_refused) {
    threadpool_t *pool = pool_new(1, 1);
    for (int round = 0; round < 2; round++) { /* the allowance returns once that job starts */
        diver_t diver = {.pool = pool};
        submit(pool, job_of(dive, &diver));
        drain(pool);
        assert_true(diver.surfaced);
        assert_in_range(diver.depth, THRMGR_INLINE_DEPTH_LIMIT, THRMGR_INLINE_DEPTH_LIMIT + 1);
        assert_tally(&diver.refused, 0, 0);
    }
    assert_int_equal(stats_of(pool).completed, stats_of(pool).accepted);
    thrmgr_destroy(pool);
}

TEST(a_waiting_parent_runs_its_groups_jobs_and_no_others) {
    threadpool_t *pool = pool_new(1, 32);
    jobgroup_t *own = thrmgr_group_new();
    jobgroup_t *other = thrmgr_group_new();
    tally_t children = {0};
    tally_t unrelated = {0};
    actor_t parent = {0};
    actor_start_job(&parent, pool, NULL);
    for (int i = 0; i < 4; i++) { /* each lane, from outside and from the job */
        const thrmgr_job_t jobs[] = {tally_job(&unrelated), in_group(own, tally_job(&children)),
                                     in_group(other, tally_job(&unrelated))};
        for (int j = 0; j < COUNT_OF(jobs); j++) {
            const thrmgr_job_t job = i % 2 ? in_bulk(jobs[j]) : jobs[j];
            assert_int_equal(
                i < 2 ? try_submit(pool, job) : actor_do(&parent, call_submit(pool, job, 0)), 0);
        }
    }
    assert_int_equal(actor_do(&parent, call_group_wait(own, THRMGR_FOREVER)), 0);
    assert_tally(&children, 4, 0);
    assert_tally(&unrelated, 0, 0);
    assert_int_equal(stats_of(pool).queued_single, 4);
    assert_int_equal(stats_of(pool).queued_bulk, 4);
    actor_finish(&parent);
    thrmgr_destroy(pool);
    assert_tally(&children, 4, 0);
    assert_tally(&unrelated, 8, 0);
    thrmgr_group_release(own);
    thrmgr_group_release(other);
}

TEST(a_timed_group_wait_runs_no_job) {
    threadpool_t *pool = pool_new(1, 8);
    jobgroup_t *group = thrmgr_group_new();
    tally_t tally = {0};
    actor_t parent = {0};
    actor_start_job(&parent, pool, NULL);
    assert_int_equal(actor_do(&parent, call_submit(pool, in_group(group, tally_job(&tally)), 0)),
                     0);
    assert_int_equal(actor_do(&parent, call_group_wait(group, 0)), EAGAIN);
    assert_int_equal(actor_do(&parent, call_group_wait(group, SHORT_MS)), ETIMEDOUT);
    assert_tally(&tally, 0, 0);
    actor_finish(&parent);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
    assert_tally(&tally, 1, 0);
}

TEST(a_child_does_not_wait_for_a_parent_that_blocks_elsewhere) {
    threadpool_t *pool = pool_new(3, 8);
    jobgroup_t *group = thrmgr_group_new();
    actor_t parent = {0};
    actor_start_job(&parent, pool, NULL);
    for (int round = 0; round < 200; round++) {
        gate_t gate = {0};
        const call_t spawn = call_submit(pool, in_group(group, job_of(gate_pass, &gate)), LONG_MS);
        assert_int_equal(actor_do(&parent, spawn), 0);
        assert_int_equal(actor_do(&parent, spawn), 0);
        counter_wait(&gate.arrived, 2);
        gate_open(&gate);
        assert_int_equal(thrmgr_group_wait(group, THRMGR_FOREVER), 0);
    }
    actor_finish(&parent);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
}

TEST(a_sleeping_waiter_wakes_for_a_job_added_to_its_group) {
    threadpool_t *pool = pool_new(2, 8);
    jobgroup_t *group = thrmgr_group_new();
    counter_t ran = {0};
    actor_t parent = {0};
    actor_t child = {0};
    const thrmgr_job_t late = in_group(group, job_of(counter_job, &ran));
    actor_start_job(&parent, pool, NULL);
    actor_start_job(&child, pool, group);
    actor_block_in(&parent, call_group_wait(group, THRMGR_FOREVER));
    submit(pool, late);
    counter_wait(&ran, 1);
    assert_true(actor_is_blocked(&parent));
    assert_int_equal(actor_do(&child, call_submit(pool, in_bulk(late), 0)), 0);
    counter_wait(&ran, 2);
    actor_finish(&child);
    assert_int_equal(actor_finish(&parent), 0);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
}

TEST(a_waiter_can_run_children_queued_by_another_worker) {
    threadpool_t *pool = pool_new(2, 8);
    jobgroup_t *group = thrmgr_group_new();
    actor_t spawner = {0};
    actor_t waiter = {0};
    pid_t tid = 0;
    actor_start_job(&spawner, pool, NULL);
    actor_start_job(&waiter, pool, NULL);
    assert_int_equal(
        actor_do(&spawner, call_submit(pool, in_group(group, job_of(note_tid, &tid)), 0)), 0);
    assert_int_equal(actor_do(&waiter, call_group_wait(group, THRMGR_FOREVER)), 0);
    assert_int_equal(tid, waiter.tid);
    actor_finish(&spawner);
    actor_finish(&waiter);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
}

TEST(a_waiter_never_runs_a_job_of_another_pool) {
    threadpool_t *home = pool_new(1, 8);
    threadpool_t *away = pool_new(1, 8);
    jobgroup_t *group = thrmgr_group_new();
    actor_t parent = {0};
    actor_t stranger = {0};
    pid_t home_tid = 0;
    pid_t away_tid = 0;
    actor_start_job(&parent, home, NULL);
    actor_start_job(&stranger, away, NULL);
    assert_int_equal(
        actor_do(&parent, call_submit(away, in_group(group, job_of(note_tid, &away_tid)), 0)), 0);
    submit(home, in_group(group, job_of(note_tid, &home_tid)));
    actor_block_in(&parent, call_group_wait(group, THRMGR_FOREVER));
    actor_finish(&stranger);
    assert_int_equal(actor_finish(&parent), 0);
    assert_int_equal(home_tid, parent.tid);
    assert_int_equal(away_tid, stranger.tid);
    thrmgr_group_release(group);
    thrmgr_destroy(home);
    thrmgr_destroy(away);
}

TEST(a_job_waits_for_room_in_another_pool_like_any_producer) {
    threadpool_t *home = pool_new(1, 1);
    threadpool_t *away = pool_new(1, 1);
    actor_t producer = {0};
    actor_t stranger = {0};
    pid_t tid = 0;
    actor_start_job(&producer, home, NULL);
    actor_start_job(&stranger, away, NULL);
    actor_block_in(&producer, call_submit(away, job_of(note_tid, &tid), THRMGR_FOREVER));
    actor_finish(&stranger);
    assert_int_equal(actor_result(&producer), 0);
    assert_int_equal(actor_do(&producer, call_drain(away, THRMGR_FOREVER)), 0);
    assert_int_equal(tid, stranger.tid);
    actor_do(&producer, call_destroy(away));
    actor_finish(&producer);
    thrmgr_destroy(home);
}

static void resubmit_from_a_large_frame(void *arg) {
    volatile char frame[100 << 10];
    for (size_t i = sizeof frame; i > 0; i -= 1024) frame[i - 1] = 1;
    node_t *line = arg;
    line->leaves++;
    if (--line->height > 0) submit(line->pool, job_of(resubmit_from_a_large_frame, line));
    EXPECT_EQ(frame[sizeof frame - 1], 1);
}

TEST(jobs_with_large_frames_are_not_nested_until_the_stack_overflows) {
    node_t line = {.pool = pool_from(
                       (thrmgr_config_t){.max_threads = 1, .queue_max = 1, .stack_size = 2 << 20}),
                   .height = 100};
    submit(line.pool, job_of(resubmit_from_a_large_frame, &line));
    drain(line.pool);
    assert_int_equal(line.leaves, 100);
    thrmgr_destroy(line.pool);
}

/* Stops at the gate once a job has been queued beyond the bound. */
static void dive_then_wait(void *arg) {
    family_t *family = arg;
    if (counter_get(&family->gate.opened) > 0) return;
    const int depth = counter_add(&family->children.ran, 1);
    submit(family->pool, job_of(dive_then_wait, family));
    if (counter_get(&family->children.ran) == depth) gate_pass(&family->gate);
}

TEST(the_job_beyond_the_bound_outlives_its_worker_or_is_dropped) {
    for (int discard = 0; discard < 2; discard++) {
        family_t family = {.pool = pool_new(2, 2)};
        jobgroup_t *group = thrmgr_group_new();
        actor_t waiter = {0};
        actor_t diver = {0};
        actor_start_job(&waiter, family.pool, NULL);
        actor_start_job(&diver, family.pool, group);
        actor_block_in(&waiter, call_group_wait(group, THRMGR_FOREVER));
        actor_begin(&diver, call_function(dive_then_wait, &family));
        counter_wait(&family.gate.arrived, 1);
        assert_int_equal(thrmgr_resize(family.pool, 0, 1), 0);
        if (discard) assert_int_equal(thrmgr_close(family.pool, THRMGR_DISCARD), 0);
        gate_open(&family.gate);
        actor_finish(&diver);
        WAIT_UNTIL(stats_of(family.pool).threads_live == 1);
        assert_int_equal(actor_finish(&waiter), 0);
        drain(family.pool);
        const thrmgr_stats_t stats = stats_of(family.pool);
        assert_int_equal(stats.dropped, discard);
        assert_int_equal(stats.completed, stats.accepted - discard);
        thrmgr_group_release(group);
        thrmgr_destroy(family.pool);
    }
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
