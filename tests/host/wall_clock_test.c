/* This program's wall clock differs from the kernel's by an hour, as if it had just been stepped. A
 * time limit based on it would run out at once, or an hour late. */
#include <sys/syscall.h>
#include <time.h>

#include "support/support.h"

static counter_t step_seconds;

int clock_gettime(clockid_t clock_id, struct timespec *tp) {
    const int result = (int)syscall(SYS_clock_gettime, clock_id, tp);
    if (clock_id == CLOCK_REALTIME || clock_id == CLOCK_REALTIME_COARSE) {
        tp->tv_sec += counter_get(&step_seconds);
    }
    return result;
}

static void step_clock(int seconds) { counter_add(&step_seconds, seconds); }

static void expect_every_limit_to_hold(int step) {
    threadpool_t *pool =
        pool_from((thrmgr_config_t){.max_threads = 1, .queue_max = 1, .idle_timeout_ms = SHORT_MS});
    jobgroup_t *group = thrmgr_group_new();
    actor_t job = {0};
    actor_t waiter = {0};
    actor_start_job(&job, pool, group);
    actor_start_thread(&waiter);
    const call_t waits[] = {call_submit(pool, job_of(do_nothing, NULL), SHORT_MS),
                            call_drain(pool, SHORT_MS), call_group_wait(group, SHORT_MS),
                            call_exclusive_begin(pool, SHORT_MS)};
    for (int i = 0; i < COUNT_OF(waits); i++) {
        const double start = now_ms();
        step_clock(step); /* before the wait, and again during it */
        actor_begin(&waiter, waits[i]);
        actor_is_blocked(&waiter);
        step_clock(step);
        assert_int_equal(actor_result(&waiter), ETIMEDOUT);
        assert_true(now_ms() - start >= SHORT_MS);
    }
    actor_finish(&waiter);
    const double start = now_ms();
    actor_finish(&job);
    WAIT_UNTIL(stats_of(pool).threads_live == 0);
    assert_true(now_ms() - start >= SHORT_MS / 2.0); /* reaping may go by a coarse clock */
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
    step_clock(-counter_get(&step_seconds));
}

TEST(no_time_limit_moves_when_the_wall_clock_steps_forward) { expect_every_limit_to_hold(3600); }

TEST(no_time_limit_moves_when_the_wall_clock_steps_back) { expect_every_limit_to_hold(-3600); }

int main(int argc, char **argv) { return suite_main(argc, argv); }
