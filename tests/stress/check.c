/* Reports a failure, and watches for a round that does not end. */
#include <inttypes.h>
#include <signal.h>

#include "stress.h"

static uint64_t round_seed;
static long round_number;
static long deadline_ms;

void stress_fail(const char *format, ...) {
    static int failures;
    while (ADD(failures, 1) != 1) pause();
    va_list arguments;
    va_start(arguments, format);
    (void)fputs("FAILED: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "\nrepeat the round with --seed=%" PRIu64 " --round=%ld\n",
                  GET(round_seed), GET(round_number));
    /* The report needs locks that a broken library may never give up. */
    const struct sigevent kill_later = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGABRT};
    timer_t timer;
    if (timer_create(CLOCK_MONOTONIC, (struct sigevent *)&kill_later, &timer) == 0) {
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = 2}, NULL);
        thrmgr_printstats(STDERR_FILENO, '\n');
    }
    abort();
}

static void *watch(void *unused) {
    while ((long)now_ms() < GET(deadline_ms)) usleep(200 * 1000);
    stress_fail("the round hangs, with %d pieces of work open", GET(this_round.open));
    return unused;
}

void watch_round(uint64_t seed, long number, int limit_seconds) {
    const bool is_first = GET(deadline_ms) == 0;
    SET(round_seed, seed);
    SET(round_number, number);
    SET(deadline_ms, (long)now_ms() + limit_seconds * 1000L);
    if (!is_first) return;
    pthread_t watchdog;
    CHECK_OK(pthread_create(&watchdog, NULL, watch, NULL));
    CHECK_OK(pthread_detach(watchdog));
}
