/* The process-wide hooks, and logging. */
#include "support/support.h"

static void provoke_an_error(void *arg) {
    (void)arg;
    EXPECT_EQ(thrmgr_submit(NULL, NULL, 0), EINVAL);
}

static void set_hooks(thrmgr_hooks_t hooks) {
    hooks.size = sizeof hooks;
    EXPECT_EQ(thrmgr_set_hooks(&hooks), 0);
}

static void clear_hooks(void *arg) {
    (void)arg;
    EXPECT_EQ(thrmgr_set_hooks(NULL), 0);
}

static void live_a_little(void) {
    threadpool_t *pool = thrmgr_new(2, 0, 1, do_nothing);
    for (int i = 0; i < 5; i++) EXPECT_EQ(thrmgr_dispatch(pool, NULL), 1);
    thrmgr_destroy(pool);
}

static void count_error(void *errors, int level, const char *message) {
    EXPECT_EQ(level, THRMGR_LOG_ERROR);
    EXPECT(message[0] != '\0');
    counter_add(errors, 1);
}

TEST(the_hooks_are_copied_and_the_level_filters_messages) {
    counter_t errors = {0};
    set_hooks(
        (thrmgr_hooks_t){.context = &errors, .log_level = THRMGR_LOG_ERROR, .log = count_error});
    live_a_little();
    assert_int_equal(counter_get(&errors), 0);
    provoke_an_error(NULL);
    assert_int_equal(counter_get(&errors), 1);
    clear_hooks(NULL);
    provoke_an_error(NULL);
    assert_int_equal(counter_get(&errors), 1);
}

TEST(bad_hooks_are_refused_and_the_old_ones_stay) {
    struct {
        thrmgr_hooks_t hooks;
        long unknown;
    } later = {.hooks.size = sizeof later, .unknown = 1};
    const thrmgr_hooks_t no_size = {0};
    const thrmgr_hooks_t bad_level = {.size = sizeof bad_level, .log_level = THRMGR_LOG_DEBUG + 1};
    capture_logs(THRMGR_LOG_ERROR);
    assert_int_equal(thrmgr_set_hooks(&later.hooks), EINVAL);
    assert_int_equal(thrmgr_set_hooks(&no_size), EINVAL);
    assert_int_equal(thrmgr_set_hooks(&bad_level), EINVAL);
    assert_true(captured("log_level"));
    later.unknown = 0;
    assert_int_equal(thrmgr_set_hooks(&later.hooks), 0);
    provoke_an_error(NULL); /* every hook is optional */
    assert_false(thrmgr_group_need_terminate(NULL));
    clear_hooks(NULL);
}

TEST(without_hooks_the_library_prints_nothing) {
    FILE *output = tmpfile();
    const int saved[] = {dup(STDOUT_FILENO), dup(STDERR_FILENO)};
    for (int i = 0; i < 2; i++) dup2(fileno(output), STDOUT_FILENO + i);
    provoke_an_error(NULL);
    live_a_little();
    (void)fflush(NULL);
    for (int i = 0; i < 2; i++) {
        dup2(saved[i], STDOUT_FILENO + i);
        close(saved[i]);
    }
    assert_int_equal(lseek(fileno(output), 0, SEEK_END), 0);
    assert_int_equal(fclose(output), 0);
}

static void log_at_gate(void *gate, int level, const char *message) {
    (void)level;
    (void)message;
    gate_pass(gate);
}

static int exit_at_gate(void *gate) {
    gate_pass(gate);
    return 0;
}

static int write_at_gate(void *gate, int fd, const char *bytes, size_t length) {
    (void)fd;
    (void)bytes;
    (void)length;
    return exit_at_gate(gate);
}

static void ask_should_exit(void *arg) { EXPECT(!thrmgr_group_need_terminate(arg)); }

static void print_stats(void *arg) {
    (void)arg;
    EXPECT_EQ(thrmgr_printstats(STDOUT_FILENO, '\n'), 0);
}

TEST(clearing_the_hooks_waits_for_a_call_under_way) {
    static const thrmgr_fn triggers[] = {provoke_an_error, ask_should_exit, print_stats};
    for (int i = 0; i < COUNT_OF(triggers); i++) {
        gate_t gate = {0};
        actor_t caller = {0};
        actor_t clearer = {0};
        set_hooks((thrmgr_hooks_t){.context = &gate,
                                   .log_level = THRMGR_LOG_ERROR,
                                   .log = log_at_gate,
                                   .should_exit = exit_at_gate,
                                   .write = write_at_gate});
        actor_start_thread(&caller);
        actor_start_thread(&clearer);
        actor_begin(&caller, call_function(triggers[i], NULL));
        counter_wait(&gate.arrived, 1);
        actor_block_in(&clearer, call_function(clear_hooks, NULL));
        live_a_little(); /* neither of the two holds up anything else */
        gate_open(&gate);
        actor_finish(&clearer);
        actor_finish(&caller);
    }
}

static void log_and_call_library(void *calls, int level, const char *message) {
    (void)level;
    (void)message;
    EXPECT(pool_count() >= 0); /* takes the lock of the list and of each pool */
    counter_add(calls, 1);
}

TEST(the_log_hook_may_call_the_library) {
    counter_t calls = {0};
    set_hooks((thrmgr_hooks_t){
        .context = &calls, .log_level = THRMGR_LOG_DEBUG, .log = log_and_call_library});
    live_a_little();
    provoke_an_error(NULL);
    clear_hooks(NULL);
    assert_true(counter_get(&calls) > 0);
}

static int clear_hooks_from_hook(void *answer) {
    *(int *)answer = thrmgr_set_hooks(NULL);
    return 0;
}

TEST(a_hook_that_clears_the_hooks_does_not_wait_for_itself) {
    int answer = -1;
    set_hooks((thrmgr_hooks_t){.context = &answer, .should_exit = clear_hooks_from_hook});
    ask_should_exit(NULL);
    assert_int_equal(answer, EDEADLK);
    clear_hooks(NULL);
}

static void log_and_clobber_errno(void *context, int level, const char *message) {
    (void)context;
    (void)level;
    (void)message;
    errno = EIO;
}

TEST(the_log_hook_cannot_change_the_errno_of_a_refusal) {
    set_hooks((thrmgr_hooks_t){.log_level = THRMGR_LOG_DEBUG, .log = log_and_clobber_errno});
    assert_null(thrmgr_new(0, 0, 0, NULL));
    assert_int_equal(errno, EINVAL);
    assert_int_equal(thrmgr_dispatch(NULL, NULL), 0);
    assert_int_equal(errno, EINVAL);
    clear_hooks(NULL);
}

static int read_context(void *number) { return *(int *)number; }

static void ask_until_told(void *stop) {
    while (counter_get(stop) == 0) ask_should_exit(NULL);
}

TEST(a_context_can_be_freed_as_soon_as_its_hooks_are_replaced) {
    counter_t stop = {0};
    actor_t caller = {0};
    int *previous = NULL;
    actor_start_thread(&caller);
    actor_begin(&caller, call_function(ask_until_told, &stop));
    counter_wait(&caller.entered, 1);
    for (int i = 0; i < 50; i++) {
        int *context = calloc(1, sizeof *context);
        set_hooks((thrmgr_hooks_t){.context = context, .should_exit = read_context});
        if (previous != NULL) *previous = 1;
        free(previous);
        previous = context;
    }
    clear_hooks(NULL);
    free(previous);
    counter_add(&stop, 1);
    actor_finish(&caller);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
