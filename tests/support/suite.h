/* Declares and runs tests, each under a watchdog. */
#ifndef TESTS_SUPPORT_SUITE_H
#define TESTS_SUPPORT_SUITE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* CMocka 2 deprecates assertions that have no successor in CMocka 1. The misspelling is its own. */
#define CMOCKA_DISABLE_DEPRECTATION_WARNINGS
#define CMOCKA_DISABLE_DEPRECATION_WARNINGS
#include <cmocka.h>
/* CMocka 2 makes a macro of this name, which thrmgr::scheduler has for a member. */
#undef stop

/* Defines a test and adds it to the suite. */
#define TEST(name)                                                                        \
    static void name(void);                                                               \
    __attribute__((constructor)) static void add_##name(void) { suite_add(#name, name); } \
    static void name(void)

void suite_add(const char *name, void (*body)(void));

/* Runs the tests, or those that match the pattern in argv[1] (with * and ?). A failed test leaves
 * jobs that point into its stack, so the tests after it are skipped. A test that lasts longer than
 * TEST_TIMEOUT seconds (from the environment; 30 by default) aborts the program. */
int suite_main(int argc, char **argv);

/* Ends the test as skipped, and says why. Use it in place of CMocka's skip(). */
void skip_because(const char *reason);

/* CMocka's assertions jump, so they belong on the test's own thread. These work on any thread: they
 * report, carry on, and fail the test when it ends. */
#define EXPECT(condition) EXPECT_EQ(!!(condition), 1)
#define EXPECT_EQ(actual, expected) expect_equal(actual, expected, #actual, __FILE__, __LINE__)
void expect_equal(long long actual, long long expected, const char *text, const char *file,
                  int line);

/* Forks, calls body(arg) in the child under a watchdog, and returns the child's wait status: 0 if
 * it passed and exit(0) worked. CMocka's assertions work in the child; a failed one aborts it. */
int run_in_child(void (*body)(void *arg), void *arg);

/* True under a sanitizer, and under whatever `make RUN=...` wraps the program in. */
bool is_instrumented(void);
/* The size of a load: `small` where the program is instrumented, and so slow. */
int scaled(int full, int small);

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* For the few cases that a sanitizer's own runtime cannot support. */
#ifdef __has_feature
#define UNDER_TSAN __has_feature(thread_sanitizer)
#define UNDER_ASAN __has_feature(address_sanitizer)
#elif defined(__SANITIZE_THREAD__)
#define UNDER_TSAN 1
#define UNDER_ASAN 0
#elif defined(__SANITIZE_ADDRESS__)
#define UNDER_TSAN 0
#define UNDER_ASAN 1
#else
#define UNDER_TSAN 0
#define UNDER_ASAN 0
#endif

#endif
