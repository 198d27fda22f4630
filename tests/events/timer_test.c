/* Timers. The clock is read only to show that nothing came early, or to bound a count by it. */
#include "support/support.h"

#include <malloc.h>

static void destroy(thrmgr_timer_t *timer) { EXPECT_EQ(thrmgr_timer_destroy(timer), 0); }

static int make_destroy(const call_t *call) { return thrmgr_timer_destroy(call->arg); }

static call_t call_timer_destroy(thrmgr_timer_t *timer) {
    return (call_t){.make = make_destroy, .arg = timer};
}

static thrmgr_timer_t *timer_for(thrmgr_strand_t *strand, thrmgr_job_t job) {
    return timer_new(strand, 0, 0, job.run, job.arg);
}

struct shot {
    double earliest, latest; /* the bounds of its due time */
    thrmgr_timer_t *timer;
};
static double last_earliest;
static counter_t shots_fired;

static void check_shot(void *arg) {
    const struct shot *shot = arg;
    EXPECT(now_ms() >= shot->earliest);
    EXPECT(shot->latest >= last_earliest);
    last_earliest = shot->earliest;
    counter_add(&shots_fired, 1);
}

TEST(timers_fire_once_each_in_order_of_time_and_never_early) {
    enum { SHOTS = 3000 };
    static struct shot shots[SHOTS];
    const stage_t stage = stage_new(2, 1);
    gate_t gate = {0};
    unsigned seed = 1;
    hold_strand(stage.strand, &gate);
    for (int i = 0; i < SHOTS; i++) {
        const int delay = rand_r(&seed) % 80;
        shots[i].earliest = now_ms() + delay;
        shots[i].timer = timer_new(stage.strand, delay, 0, check_shot, &shots[i]);
        shots[i].latest = now_ms() + delay;
    }
    gate_open(&gate);
    counter_wait(&shots_fired, SHOTS);
    for (int i = 0; i < SHOTS; i++) destroy(shots[i].timer);
    stage_end(stage);
    assert_int_equal(counter_get(&shots_fired), SHOTS);
}

TEST(missed_periods_collapse_into_one_call) {
    const stage_t stage = stage_new(1, 0);
    gate_t gate = {0};
    counter_t calls = {0};
    hold_strand(stage.strand, &gate);
    thrmgr_timer_t *timer = timer_new(stage.strand, 0, SHORT_MS, counter_job, &calls);
    for (int i = 0; i < 5; i++) outlast_a_short_timeout();
    const double opened = now_ms();
    gate_open(&gate);
    counter_wait(&calls, 2);
    destroy(timer);
    /* One call for the stall, and one for each period that has begun since. */
    assert_in_range(counter_get(&calls), 2, 2 + (int)((now_ms() - opened) / SHORT_MS));
    stage_end(stage);
}

enum { BEAT_MS = 10 * SHORT_MS };

static struct {
    double earliest, latest; /* the bounds of the first beat's due time */
    thrmgr_timer_t *marker;
    counter_t beats, marks;
} pulse;

/* The first beat sets a marker for just after the next whole period. */
static void beat(void *unused) {
    (void)unused;
    if (counter_add(&pulse.beats, 1) != 1) return;
    const double now = now_ms();
    const int periods = (int)((now - pulse.earliest) / BEAT_MS) + 1;
    const int delay = (int)(pulse.latest + periods * BEAT_MS - now) + 1;
    EXPECT_EQ(thrmgr_timer_set(pulse.marker, delay, 0), 0);
}

static void mark(void *unused) {
    (void)unused;
    EXPECT(counter_get(&pulse.beats) >= 2);
    counter_add(&pulse.marks, 1);
}

TEST(a_late_call_does_not_put_off_the_next) {
    const stage_t stage = stage_new(1, 0);
    gate_t gate = {0};
    hold_strand(stage.strand, &gate);
    pulse.marker = timer_new(stage.strand, -1, 0, mark, NULL);
    pulse.earliest = now_ms();
    thrmgr_timer_t *timer = timer_new(stage.strand, 0, BEAT_MS, beat, NULL);
    pulse.latest = now_ms();
    outlast_a_short_timeout();
    gate_open(&gate);
    counter_wait(&pulse.marks, 1);
    destroy(timer);
    destroy(pulse.marker);
    stage_end(stage);
}

TEST(a_callback_keeps_its_place_in_a_full_strand_and_through_a_purge) {
    const stage_t stage = stage_new(1, 4);
    gate_t gate = {0};
    trail_t trail = {0};
    hold_strand(stage.strand, &gate);
    post(stage.strand, job_of(do_nothing, NULL));
    post(stage.strand, trail_job(&trail, 'a'));
    thrmgr_timer_t *first = timer_for(stage.strand, trail_job(&trail, 't'));
    await_background_thread();
    post(stage.strand, job_of(do_nothing, NULL));
    post(stage.strand, trail_job(&trail, 'b'));
    thrmgr_timer_t *second = timer_for(stage.strand, trail_job(&trail, 'u'));
    await_background_thread();
    assert_int_equal(thrmgr_strand_purge(stage.strand, do_nothing, NULL), 2);
    post(stage.strand, trail_job(&trail, 'c'));
    gate_open(&gate);
    drain(stage.pool);
    assert_string_equal(trail.text, "atbuc");
    destroy(first);
    destroy(second);
    stage_end(stage);
}

TEST(set_destroy_and_shutdown_cancel_a_call_that_has_not_begun) {
    const stage_t stage = stage_new(1, 0);
    thrmgr_strand_t *other = strand_new(stage.pool, 0);
    gate_t gate = {0};
    counter_t calls = {0};
    thrmgr_timer_t *timers[4];
    hold_workers(stage.pool, &gate, 1);
    for (int i = 0; i < 4; i++) {
        timers[i] = timer_for(i < 3 ? stage.strand : other, job_of(counter_job, &calls));
    }
    await_background_thread();
    destroy(timers[0]);
    assert_int_equal(thrmgr_timer_set(timers[1], -1, 0), 0);
    assert_int_equal(thrmgr_timer_set(timers[2], LONG_MS, 0), 0);
    thrmgr_strand_shutdown(other);
    assert_int_equal(thrmgr_timer_set(timers[3], 0, 0), ESHUTDOWN);
    gate_open(&gate);
    drain(stage.pool);
    assert_int_equal(counter_get(&calls), 0);
    assert_int_equal(thrmgr_timer_set(timers[1], 0, 0), 0);
    assert_int_equal(thrmgr_timer_set(timers[2], 1, 0), 0);
    counter_wait(&calls, 2);
    for (int i = 1; i < 4; i++) destroy(timers[i]);
    thrmgr_strand_release(other);
    stage_end(stage);
}

TEST(destroy_waits_for_a_running_callback) {
    const stage_t stage = stage_new(1, 0);
    gate_t gate = {0};
    actor_t destroyer = {0};
    thrmgr_timer_t *timer = timer_new(stage.strand, 0, 1, gate_pass, &gate);
    counter_wait(&gate.arrived, 1);
    actor_start_thread(&destroyer);
    actor_block_in(&destroyer, call_timer_destroy(timer));
    gate_open(&gate);
    assert_int_equal(actor_finish(&destroyer), 0);
    stage_end(stage);
    assert_int_equal(counter_get(&gate.arrived), 1);
}

static void destroy_own(void *timer) { destroy(*(thrmgr_timer_t **)timer); }

TEST(a_first_callback_may_destroy_its_timer_and_so_release_the_strand) {
    threadpool_t *pool = pool_new(2, 0);
    counter_t handled = {0};
    thrmgr_timer_t *timer = NULL;
    for (int round = 1; round <= 200; round++) {
        thrmgr_strand_t *strand = strand_new(pool, 0);
        assert_int_equal(thrmgr_strand_on_shutdown(strand, counter_job, &handled), 0);
        assert_int_equal(thrmgr_timer_create(strand, 0, 1, destroy_own, &timer, &timer), 0);
        thrmgr_strand_release(strand);
        counter_wait(&handled, round);
    }
    thrmgr_destroy(pool);
}

TEST(of_two_callbacks_that_destroy_each_other_one_gets_edeadlk) {
    threadpool_t *pool = pool_new(2, 0);
    actor_t callbacks[2] = {0};
    thrmgr_timer_t *timers[2];
    for (int i = 0; i < 2; i++) {
        thrmgr_strand_t *strand = strand_new(pool, 0);
        timers[i] = timer_for(strand, actor_job(&callbacks[i]));
        thrmgr_strand_release(strand);
        actor_wait_started(&callbacks[i]);
    }
    for (int i = 0; i < 2; i++) actor_begin(&callbacks[i], call_timer_destroy(timers[1 - i]));
    WAIT_UNTIL(actor_has_answered(&callbacks[0]) || actor_has_answered(&callbacks[1]));
    const int loser = actor_has_answered(&callbacks[0]) ? 0 : 1;
    assert_int_equal(actor_finish(&callbacks[loser]), EDEADLK);
    assert_int_equal(actor_finish(&callbacks[1 - loser]), 0);
    thrmgr_destroy(pool);
}

static void outlast_the_period(void *calls) {
    counter_add(calls, 1);
    outlast_a_short_timeout();
}

TEST(a_drain_ends_although_timers_keep_the_pool_busy) {
    const stage_t stage = stage_new(1, 0);
    counter_t calls = {0};
    tally_t tally = {0};
    thrmgr_timer_t *timers[] = {timer_new(stage.strand, 0, 1, outlast_the_period, &calls),
                                timer_new(stage.strand, 0, 1, outlast_the_period, &calls)};
    counter_wait(&calls, 2);
    for (int round = 1; round <= 2; round++) {
        post(stage.strand, tally_job(&tally));
        drain(stage.pool);
        assert_tally(&tally, round, 0);
    }
    thrmgr_destroy(stage.pool);
    for (int i = 0; i < COUNT_OF(timers); i++) {
        assert_int_equal(thrmgr_timer_set(timers[i], 0, 0), ESHUTDOWN);
        destroy(timers[i]);
    }
    assert_int_equal(thrmgr_timer_create(stage.strand, 0, 0, do_nothing, NULL, timers), ESHUTDOWN);
    thrmgr_strand_release(stage.strand);
}

TEST(a_million_timers_that_are_destroyed_early_give_their_memory_back) {
    const int count = UNDER_TSAN ? 50000 : 1000000;
    const stage_t stage = stage_new(1, 0);
    counter_t calls = {0};
    thrmgr_timer_t **timers = calloc(count, sizeof(void *));
    /* The first timer makes the pool's own tables, which stay. */
    destroy(timer_new(stage.strand, LONG_MS, 0, counter_job, &calls));
    const size_t before = mallinfo2().uordblks;
    for (int i = 0; i < count; i++) {
        timers[i] = timer_new(stage.strand, LONG_MS + i, 0, counter_job, &calls);
    }
    await_background_thread();
    for (int i = 0; i < count; i++) destroy(timers[i]);
    assert_true(mallinfo2().uordblks <= before + 65536);
    free(timers);
    stage_end(stage);
    assert_int_equal(counter_get(&calls), 0);
}

TEST(bad_arguments_are_refused) {
    const stage_t stage = stage_new(1, 0);
    thrmgr_timer_t *timer = timer_new(stage.strand, -1, 0, do_nothing, NULL);
    assert_int_equal(thrmgr_timer_set(timer, -2, 0), EINVAL);
    assert_int_equal(thrmgr_timer_set(timer, 0, -1), EINVAL);
    assert_int_equal(thrmgr_timer_set(NULL, 0, 0), EINVAL);
    destroy(timer);
    assert_int_equal(thrmgr_timer_create(NULL, 0, 0, do_nothing, NULL, &timer), EINVAL);
    assert_null(timer);
    assert_int_equal(thrmgr_timer_create(stage.strand, 0, 0, NULL, NULL, &timer), EINVAL);
    assert_int_equal(thrmgr_timer_create(stage.strand, 0, -1, do_nothing, NULL, &timer), EINVAL);
    assert_int_equal(thrmgr_timer_create(stage.strand, 0, 0, do_nothing, NULL, NULL), EINVAL);
    destroy(NULL);
    stage_end(stage);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
