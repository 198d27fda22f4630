/* What a child process inherits. */
#include <sys/wait.h>

#include "support/support.h"

/* TSan stops watching in the child of a process with threads, and cannot start a thread there. */
static void skip_under_tsan(void) {
    if (UNDER_TSAN) skip_because("TSan cannot start threads after a fork");
}

static void use_pool(void *pool) {
    jobgroup_t *group = thrmgr_group_new();
    const thrmgr_stats_t stats = stats_of(pool);
    tally_t tally = {0};
    assert_int_equal(stats.queued_single + stats.queued_bulk + stats.running, 0);
    assert_int_equal(thrmgr_drain(pool, 0), 0);
    for (int i = 0; i < 20; i++) {
        submit(pool, tally_job(&tally));
        submit(pool, in_bulk(in_group(group, tally_job(&tally))));
    }
    assert_int_equal(thrmgr_group_wait(group, THRMGR_FOREVER), 0);
    drain(pool);
    assert_tally(&tally, 40, 0);
    assert_int_equal(stats_of(pool).accepted, stats_of(pool).completed + stats_of(pool).dropped);
    thrmgr_group_release(group);
}

static void use_and_destroy_pool(void *pool) {
    use_pool(pool);
    thrmgr_destroy(pool);
}

static void destroy_pool(void *pool) { thrmgr_destroy(pool); }

static void use_pool_and_fork_again(void *pool) {
    use_pool(pool);
    assert_int_equal(run_in_child(use_and_destroy_pool, pool), 0);
    use_and_destroy_pool(pool);
}

TEST(a_child_can_use_destroy_or_ignore_a_warm_pool) {
    static const thrmgr_fn children[] = {use_and_destroy_pool, destroy_pool, use_pool, do_nothing,
                                         use_pool_and_fork_again};
    skip_under_tsan();
    threadpool_t *pool = pool_from((thrmgr_config_t){.min_threads = 2, .max_threads = 4});
    for (int i = 0; i < COUNT_OF(children); i++) {
        use_pool(pool);
        assert_int_equal(run_in_child(children[i], pool), 0);
    }
    use_and_destroy_pool(pool);
}

/* A full pool with a thread asleep in each kind of wait. */
typedef struct busy {
    threadpool_t *pool;
    jobgroup_t *group;
    tally_t tally;
} busy_t;

static void use_busy_pool(void *arg) {
    busy_t *busy = arg;
    gate_t gate = {0};
    use_pool(busy->pool);
    hold_workers(busy->pool, &gate, 2);
    for (int i = 0; i < 3; i++)
        assert_int_equal(try_submit(busy->pool, job_of(do_nothing, NULL)), 0);
    assert_int_equal(try_submit(busy->pool, job_of(do_nothing, NULL)), EAGAIN);
    assert_int_equal(thrmgr_close(busy->pool, THRMGR_DISCARD), 0);
    gate_open(&gate);
    thrmgr_destroy(busy->pool);
    assert_tally(&busy->tally, 0, 0);
}

static void use_stale_group(void *arg) {
    busy_t *busy = arg;
    assert_int_equal(thrmgr_group_wait(busy->group, THRMGR_FOREVER), ESTALE);
    assert_int_equal(try_submit(busy->pool, in_group(busy->group, tally_job(&busy->tally))),
                     ESTALE);
    thrmgr_group_terminate(busy->group);
    thrmgr_group_release(busy->group);
    use_and_destroy_pool(busy->pool);
    assert_tally(&busy->tally, 0, 0);
}

static void fork_from_busy_pool(thrmgr_fn child) {
    skip_under_tsan();
    busy_t busy = {.pool = pool_new(2, 5), .group = thrmgr_group_new()};
    const thrmgr_job_t job = tally_job(&busy.tally);
    const call_t waits[] = {call_group_wait(busy.group, THRMGR_FOREVER),
                            call_drain(busy.pool, THRMGR_FOREVER),
                            call_submit(busy.pool, job, THRMGR_FOREVER)};
    actor_t waiters[COUNT_OF(waits)] = {0};
    actor_t jobs[2] = {0};
    for (int i = 0; i < COUNT_OF(jobs); i++) actor_start_job(&jobs[i], busy.pool, busy.group);
    submit(busy.pool, job);
    submit(busy.pool, in_bulk(in_group(busy.group, job)));
    assert_int_equal(actor_do(&jobs[0], call_submit(busy.pool, in_group(busy.group, job), 0)), 0);
    for (int i = 0; i < COUNT_OF(waits); i++) {
        actor_start_thread(&waiters[i]);
        actor_block_in(&waiters[i], waits[i]);
    }
    assert_int_equal(run_in_child(child, &busy), 0);
    for (int i = 0; i < COUNT_OF(jobs); i++) actor_finish(&jobs[i]);
    for (int i = 0; i < COUNT_OF(waits); i++) assert_int_equal(actor_finish(&waiters[i]), 0);
    thrmgr_group_release(busy.group);
    thrmgr_destroy(busy.pool);
    assert_tally(&busy.tally, 4, 0);
}

TEST(the_parents_jobs_and_waiters_stay_in_the_parent) { fork_from_busy_pool(use_busy_pool); }

TEST(a_group_from_before_the_fork_is_stale_and_safe_to_release) {
    fork_from_busy_pool(use_stale_group);
}

static void use_stale_classic_group(void *arg) {
    busy_t *busy = arg;
    unsigned error = 0;
    assert_int_equal(thrmgr_group_dispatch(busy->pool, busy->group, NULL, 0), 0);
    assert_int_equal(errno, ESTALE);
    thrmgr_group_waitforall(busy->group, NULL, &error, NULL);
    assert_int_equal(error, 1);
    assert_int_equal(errno, ESTALE);
    thrmgr_destroy(busy->pool);
}

TEST(waitforall_in_the_child_does_not_wait_for_the_parents_jobs) {
    busy_t busy = {.pool = thrmgr_new(1, 30, 4, gate_pass), .group = thrmgr_group_new()};
    gate_t gate = {0};
    assert_int_equal(thrmgr_group_dispatch(busy.pool, busy.group, &gate, 0), 1);
    counter_wait(&gate.arrived, 1);
    assert_int_equal(run_in_child(use_stale_classic_group, &busy), 0);
    gate_open(&gate);
    thrmgr_destroy(busy.pool);
    assert_int_equal(thrmgr_group_finished(busy.group, EXIT_OK), 0);
    assert_int_equal(thrmgr_group_finished(busy.group, EXIT_OK), 1);
}

static void begin_exclusive_and_use_pool(void *pool) {
    assert_int_equal(thrmgr_exclusive_begin(pool, 0), 0);
    assert_int_equal(thrmgr_exclusive_end(pool), 0);
    use_and_destroy_pool(pool);
}

TEST(another_threads_exclusive_mode_does_not_reach_the_child) {
    skip_under_tsan();
    threadpool_t *pool = pool_new(2, 8);
    actor_t job = {0};
    actor_t holder = {0};
    actor_start_job(&job, pool, NULL);
    actor_start_thread(&holder);
    actor_block_in(&holder, call_exclusive_begin(pool, THRMGR_FOREVER));
    assert_int_equal(run_in_child(begin_exclusive_and_use_pool, pool), 0);
    actor_finish(&job);
    assert_int_equal(actor_result(&holder), 0);
    assert_int_equal(run_in_child(begin_exclusive_and_use_pool, pool), 0);
    actor_begin(&holder, call_exclusive_end(pool));
    assert_int_equal(actor_finish(&holder), 0);
    thrmgr_destroy(pool);
}

static void exit_with_seven(void *arg) {
    (void)arg;
    _exit(7);
}

static void fork_from_job(void *status) { *(int *)status = run_in_child(exit_with_seven, NULL); }

TEST(a_job_can_fork_and_its_pool_carries_on) {
    threadpool_t *pool = pool_new(2, 8);
    int status = 0;
    submit(pool, job_of(fork_from_job, &status));
    drain(pool);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), 7);
    use_and_destroy_pool(pool);
}

static int wait_at_gate(void *gate) {
    gate_pass(gate);
    return 0;
}

static void ask_should_exit(void *arg) { EXPECT(!thrmgr_group_need_terminate(arg)); }

static void clear_hooks(void *arg) { assert_int_equal(thrmgr_set_hooks(arg), 0); }

TEST(the_child_does_not_wait_for_a_hook_call_of_the_parent) {
    gate_t gate = {0};
    actor_t caller = {0};
    const thrmgr_hooks_t hooks = {
        .size = sizeof hooks, .context = &gate, .should_exit = wait_at_gate};
    assert_int_equal(thrmgr_set_hooks(&hooks), 0);
    actor_start_thread(&caller);
    actor_begin(&caller, call_function(ask_should_exit, NULL));
    counter_wait(&gate.arrived, 1);
    assert_int_equal(run_in_child(clear_hooks, NULL), 0);
    gate_open(&gate);
    actor_finish(&caller);
    clear_hooks(NULL);
}

static int churn(const call_t *call) {
    while (counter_get(call->arg) == 0) {
        threadpool_t *own = pool_new(2, 4);
        jobgroup_t *group = thrmgr_group_new();
        submit_times(own, in_group(group, job_of(do_nothing, NULL)), 8);
        submit_times(call->pool, in_group(group, job_of(do_nothing, NULL)), 40);
        EXPECT(pool_count() >= 2);
        thrmgr_group_terminate(group);
        EXPECT_EQ(thrmgr_group_wait(group, THRMGR_FOREVER), 0);
        thrmgr_group_release(group);
        thrmgr_destroy(own);
    }
    return 0;
}

static void use_old_and_new_pools(void *pool) {
    use_and_destroy_pool(pool_new(2, 4));
    assert_true(pool_count() >= 1);
    use_and_destroy_pool(pool);
    /* On exit, a leak checker would report what the parent's other threads held in registers. */
    assert_int_equal(execlp("true", "true", (char *)NULL), 0);
}

TEST(a_fork_is_safe_while_other_threads_create_use_and_destroy_pools) {
    skip_under_tsan();
    if (UNDER_ASAN) skip_because("ASan's allocator stays locked in the child of a busy process");
    threadpool_t *pool = pool_new(2, 16);
    counter_t stop = {0};
    actor_t churners[2] = {0};
    for (int i = 0; i < COUNT_OF(churners); i++) {
        actor_start_thread(&churners[i]);
        actor_begin(&churners[i], (call_t){.make = churn, .pool = pool, .arg = &stop});
    }
    for (int i = 0; i < 40; i++) assert_int_equal(run_in_child(use_old_and_new_pools, pool), 0);
    counter_add(&stop, 1);
    for (int i = 0; i < COUNT_OF(churners); i++) actor_finish(&churners[i]);
    thrmgr_destroy(pool);
}

static void end_exclusive_and_use_pool(void *pool) {
    const int answer = thrmgr_exclusive_end(pool);
    assert_true(answer == 0 || answer == EPERM);
    begin_exclusive_and_use_pool(pool);
}

TEST(the_holder_of_exclusive_mode_can_fork) {
    skip_under_tsan();
    threadpool_t *pool = pool_new(2, 8);
    assert_int_equal(thrmgr_exclusive_begin(pool, 0), 0);
    submit(pool, job_of(do_nothing, NULL));
    assert_int_equal(run_in_child(end_exclusive_and_use_pool, pool), 0);
    assert_int_equal(thrmgr_exclusive_end(pool), 0);
    thrmgr_destroy(pool);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
