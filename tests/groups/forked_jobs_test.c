/* Jobs that a job forks into a group are counted, bounded, dropped and run like any others. */
#include <errno.h>

#include "support/support.h"

enum { CHILDREN = 5, QUEUE_MAX = 64 };

struct parent {
    threadpool_t *pool;
    jobgroup_t *group;
    actor_t actor;
    tally_t tally;
};

static void fork_children(struct parent *parent) {
    for (int i = 0; i < CHILDREN; ++i) {
        const thrmgr_job_t child = in_group(parent->group, tally_job(&parent->tally));
        assert_int_equal(actor_do(&parent->actor, call_submit(parent->pool, child, 0)), 0);
    }
}

/* Leaves a job that has forked its children and does not wait for them. */
static void start_parent(struct parent *parent, threadpool_t *pool) {
    *parent = (struct parent){.pool = pool, .group = thrmgr_group_new()};
    actor_start_job(&parent->actor, pool, NULL);
    fork_children(parent);
}

static void finish(struct parent *parent, int runs, int drops) {
    actor_finish(&parent->actor);
    thrmgr_group_release(parent->group);
    thrmgr_destroy(parent->pool);
    assert_tally(&parent->tally, runs, drops);
}

TEST(children_run_when_their_parent_returns_without_waiting) {
    struct parent parent;
    start_parent(&parent, pool_new(1, QUEUE_MAX));
    finish(&parent, CHILDREN, 0);
}

TEST(children_count_in_the_statistics) {
    struct parent parent;
    start_parent(&parent, pool_new(1, QUEUE_MAX));
    assert_int_equal(actor_do(&parent.actor, call_group_wait(parent.group, THRMGR_FOREVER)), 0);
    fork_children(&parent);
    const thrmgr_stats_t stats = stats_of(parent.pool);
    assert_int_equal(stats.queued_single, CHILDREN);
    assert_int_equal(stats.running, 1);
    assert_int_equal(stats.completed, CHILDREN);
    assert_int_equal(stats.accepted, 2 * CHILDREN + 1);
    finish(&parent, 2 * CHILDREN, 0);
}

TEST(the_bound_stays_exact) {
    struct parent parent;
    start_parent(&parent, pool_new(1, QUEUE_MAX));
    int accepted = 0;
    while (try_submit(parent.pool, job_of(do_nothing, NULL)) == 0) ++accepted;
    assert_int_equal(accepted, QUEUE_MAX - CHILDREN - 1);
    finish(&parent, CHILDREN, 0);
}

TEST(terminate_drops_the_children_and_refuses_more) {
    struct parent parent;
    start_parent(&parent, pool_new(1, QUEUE_MAX));
    thrmgr_group_terminate(parent.group);
    assert_tally(&parent.tally, 0, CHILDREN);
    const thrmgr_job_t late = in_group(parent.group, tally_job(&parent.tally));
    assert_int_equal(actor_do(&parent.actor, call_submit(parent.pool, late, 0)), ECANCELED);
    finish(&parent, 0, CHILDREN);
}

TEST(discard_drops_the_children) {
    struct parent parent;
    start_parent(&parent, pool_new(1, QUEUE_MAX));
    assert_int_equal(thrmgr_close(parent.pool, THRMGR_DISCARD), 0);
    finish(&parent, 0, CHILDREN);
}

TEST(a_worker_that_comes_free_runs_the_children_of_a_blocked_parent) {
    threadpool_t *pool = pool_new(2, QUEUE_MAX);
    gate_t gate = {0};
    hold_workers(pool, &gate, 1);
    struct parent parent;
    start_parent(&parent, pool);
    fork_children(&parent);
    gate_open(&gate);
    counter_wait(&parent.tally.ran, 2 * CHILDREN);
    finish(&parent, 2 * CHILDREN, 0);
}

TEST(endless_other_work_does_not_starve_the_children_of_a_blocked_parent) {
    threadpool_t *pool = pool_new(2, 1024);
    gate_t gate = {0};
    hold_workers(pool, &gate, 1);
    struct parent parent;
    start_parent(&parent, pool);
    gate_t last = {0};
    submit_times(pool, in_bulk(job_of(do_nothing, NULL)), 100);
    submit(pool, in_bulk(job_of(gate_pass, &last)));
    gate_open(&gate);
    counter_wait(&last.arrived, 1);
    assert_tally(&parent.tally, CHILDREN, 0);
    gate_open(&last);
    finish(&parent, CHILDREN, 0);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
