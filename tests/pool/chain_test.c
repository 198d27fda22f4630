#include "support/support.h"

/* Steps write what happens to them into one trace: a capital for run, a small letter for drop. */
static char trace[64];

typedef struct script {
    char letter;
    int repeats, result;
    thrmgr_fn action;
    void *arg;
} script_t;

static int run_step(void *arg) {
    script_t *script = arg;
    trace[strlen(trace)] = script->letter;
    if (script->action != NULL) script->action(script->arg);
    return script->repeats-- > 0 ? THRMGR_AGAIN : script->result;
}

static void drop_step(void *arg) {
    trace[strlen(trace)] = (char)(((script_t *)arg)->letter - 'A' + 'a');
}

/* Submits the steps A, B and C from memory that is gone when it returns. */
static int submit_three(threadpool_t *pool, script_t second, jobgroup_t *group, int timeout_ms) {
    static script_t scripts[3];
    memset(trace, 0, sizeof trace);
    scripts[0] = scripts[2] = (script_t){0};
    scripts[1] = second;
    thrmgr_step_t steps[3];
    for (int i = 0; i < 3; i++) {
        scripts[i].letter = (char)('A' + i);
        steps[i] = (thrmgr_step_t){run_step, &scripts[i], drop_step};
    }
    const int result = thrmgr_submit_chain(pool, steps, 3, group, timeout_ms);
    explicit_bzero(steps, sizeof steps);
    return result;
}

static void assert_trace(script_t second, jobgroup_t *group, const char *expected) {
    threadpool_t *pool = pool_new(2, 8);
    assert_int_equal(submit_three(pool, second, group, THRMGR_FOREVER), 0);
    drain(pool);
    assert_int_equal(stats_of(pool).accepted, 1);
    thrmgr_destroy(pool);
    assert_string_equal(trace, expected);
}

TEST(steps_run_in_order_as_one_job) { assert_trace((script_t){0}, NULL, "ABC"); }

TEST(a_step_repeats_while_it_says_again) { assert_trace((script_t){.repeats = 2}, NULL, "ABBBC"); }

TEST(any_other_result_drops_the_later_steps) {
    const int results[] = {1, -1, EAGAIN, -EAGAIN};
    for (int i = 0; i < COUNT_OF(results); i++)
        assert_trace((script_t){.result = results[i]}, NULL, "ABc");
}

static void terminate(void *group) { thrmgr_group_terminate(group); }

TEST(cancellation_drops_the_later_steps) {
    jobgroup_t *group = thrmgr_group_new();
    assert_trace((script_t){.action = terminate, .arg = group}, group, "ABc");
    thrmgr_group_release(group);
}

TEST(a_step_that_is_cancelled_between_repeats_is_dropped_too) {
    jobgroup_t *group = thrmgr_group_new();
    assert_trace((script_t){.repeats = 9, .action = terminate, .arg = group}, group, "ABbc");
    thrmgr_group_release(group);
}

TEST(a_step_that_exits_its_thread_drops_the_later_steps) {
    assert_trace((script_t){.action = pthread_exit}, NULL, "ABc");
}

TEST(a_discarded_chain_drops_every_step_on_a_stuck_pool) {
    threadpool_t *pool = pool_new(1, 8);
    gate_t gate = {0};
    hold_workers(pool, &gate, 1);
    assert_int_equal(submit_three(pool, (script_t){0}, NULL, 0), 0);
    assert_int_equal(thrmgr_close(pool, THRMGR_DISCARD), 0);
    assert_string_equal(trace, "abc");
    gate_open(&gate);
    thrmgr_destroy(pool);
    assert_string_equal(trace, "abc");
}

TEST(a_refused_chain_is_neither_run_nor_dropped) {
    threadpool_t *pool = pool_new(1, 1);
    gate_t gate = {0};
    hold_workers(pool, &gate, 1);
    assert_int_equal(submit_three(pool, (script_t){0}, NULL, 0), EAGAIN);
    assert_string_equal(trace, "");
    assert_int_equal(submit_three(pool, (script_t){0}, NULL, SHORT_MS), ETIMEDOUT);
    gate_open(&gate);
    thrmgr_destroy(pool);
    assert_string_equal(trace, "");
}

TEST(a_group_waits_for_the_whole_chain) {
    threadpool_t *pool = pool_new(2, 8);
    jobgroup_t *group = thrmgr_group_new();
    gate_t gate = {0};
    assert_int_equal(submit_three(pool, (script_t){.action = gate_pass, .arg = &gate}, group, 0),
                     0);
    counter_wait(&gate.arrived, 1);
    assert_int_equal(thrmgr_group_wait(group, 0), EAGAIN);
    gate_open(&gate);
    assert_int_equal(thrmgr_group_wait(group, THRMGR_FOREVER), 0);
    assert_string_equal(trace, "ABC");
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
}

TEST(bad_arguments_are_named_and_an_empty_chain_is_accepted) {
    threadpool_t *pool = pool_new(1, 8);
    const thrmgr_step_t steps[] = {{run_step, NULL, NULL}, {NULL, NULL, NULL}};
    assert_int_equal(thrmgr_submit_chain(NULL, steps, 1, NULL, 0), EINVAL);
    assert_int_equal(thrmgr_submit_chain(pool, NULL, 1, NULL, 0), EINVAL);
    assert_int_equal(thrmgr_submit_chain(pool, steps, SIZE_MAX, NULL, 0), EINVAL);
    capture_logs(THRMGR_LOG_ERROR);
    assert_int_equal(thrmgr_submit_chain(pool, steps, 2, NULL, 0), EINVAL);
    assert_true(captured("a step's run is NULL"));
    assert_int_equal(thrmgr_submit_chain(pool, NULL, 0, NULL, 0), 0);
    drain(pool);
    assert_int_equal(stats_of(pool).completed, 1);
    thrmgr_destroy(pool);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
