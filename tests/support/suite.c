#include "suite.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system.h"

enum { MAX_TESTS = 256, DEFAULT_TIMEOUT_SECONDS = 30 };

static struct CMUnitTest tests[MAX_TESTS];
static void (*bodies[MAX_TESTS])(void);
static size_t test_count;
static bool test_unfinished; /* stays true once an assertion has jumped out of a test */
static atomic_int failed_expectations;

static void report_hang(int number) {
    static const char message[] = "[  FAILED  ] the test hangs\n";
    (void)number;
    if (write(STDERR_FILENO, message, sizeof message - 1) < 0) _exit(EXIT_FAILURE);
    abort();
}

/* A timer, not a thread, so that tests can count threads and fork. TSan may defer the handler for
 * ever; the second tick then finds the default action, which ends the process. */
static void restart_watchdog(void) {
    const char *setting = getenv("TEST_TIMEOUT");
    const long seconds = setting ? strtol(setting, NULL, 10) : DEFAULT_TIMEOUT_SECONDS;
    const struct sigaction action = {.sa_handler = report_hang, .sa_flags = (int)SA_RESETHAND};
    const struct itimerval timer = {.it_value.tv_sec = seconds, .it_interval.tv_sec = 1};
    assert_int_equal(sigaction(SIGALRM, &action, NULL), 0);
    assert_int_equal(setitimer(ITIMER_REAL, &timer, NULL), 0);
}

static void run_one(void **state) {
    void (**body)(void) = *state;
    if (test_unfinished) skip();
    test_unfinished = true;
    restart_watchdog();
    (*body)();
    assert_int_equal(failed_expectations, 0);
    test_unfinished = false;
}

void suite_add(const char *name, void (*body)(void)) {
    assert_true(test_count < MAX_TESTS);
    bodies[test_count] = body;
    tests[test_count] = (struct CMUnitTest){
        .name = name, .test_func = run_one, .initial_state = &bodies[test_count]};
    test_count++;
}

int suite_main(int argc, char **argv) {
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    const int failures = _cmocka_run_group_tests(argv[0], tests, test_count, NULL, NULL);
    return failures != 0 || test_unfinished ? EXIT_FAILURE : EXIT_SUCCESS;
}

void skip_because(const char *reason) {
    print_message("[   NOTE   ] %s\n", reason);
    test_unfinished = false;
    skip();
}

bool is_instrumented(void) { return UNDER_TSAN || UNDER_ASAN || getenv("TEST_WRAPPED") != NULL; }

int scaled(int full, int small) { return is_instrumented() ? small : full; }

void expect_equal(long long actual, long long expected, const char *text, const char *file,
                  int line) {
    if (actual == expected) return;
    failed_expectations++;
    print_error("%s:%d: %s is %lld, not %lld\n", file, line, text, actual, expected);
}

/* ASan does not take its allocator's locks across a fork, so a thread that is starting or exiting
 * can leave one locked in the child. A sleeping thread holds none. */
static void let_other_threads_fall_asleep(void) {
    for (int calm_looks = 0; calm_looks < 2; sched_yield()) {
        calm_looks = count_threads(thread_is_awake) > 1 ? 0 : calm_looks + 1;
    }
}

int run_in_child(void (*body)(void *arg), void *arg) {
    if (UNDER_ASAN) let_other_threads_fall_asleep();
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        /* Without this a failed assertion would run the rest of the suite in the child. */
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        restart_watchdog();
        body(arg);
        exit(failed_expectations == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}
