#include "faults/faults.h"

/* Plays with a strand on a pool of its own, and checks that its shutdown handler runs. */
static void with_a_strand(void (*play)(threadpool_t *pool, thrmgr_strand_t *strand)) {
    threadpool_t *pool = try_pool(1, 4);
    if (pool == NULL) return;
    thrmgr_strand_config_t config = THRMGR_STRAND_CONFIG_INIT;
    config.name = "a name too long to fit inside a string";
    thrmgr_strand_t *strand;
    counter_t handled = {0};
    int handlers = 0;
    if (WORKED(thrmgr_strand_create(pool, &config, &strand))) {
        for (int i = 0; i < 2; i++) {
            handlers += WORKED(thrmgr_strand_on_shutdown(strand, counter_job, &handled));
        }
        play(pool, strand);
    }
    thrmgr_strand_release(strand);
    thrmgr_destroy(pool);
    EXPECT_EQ(counter_get(&handled), handlers);
}

static void try_events(thrmgr_strand_t *strand, account_t *account, int times) {
    const thrmgr_job_t event = tally_job(&account->tally);
    for (int i = 0; i < times; i++) {
        counter_add(&account->accepted, WORKED(thrmgr_strand_submit(strand, &event, 0)));
    }
}

static void stay_idle(threadpool_t *pool, thrmgr_strand_t *strand) {
    (void)pool;
    (void)strand;
}

SCENARIO(an_idle_strand_is_released) { with_a_strand(stay_idle); }

static void queue_and_cancel(threadpool_t *pool, thrmgr_strand_t *strand, bool discards) {
    gate_t gate = {0};
    account_t purged = {0};
    account_t others = {0};
    const bool held = try_to_hold_a_worker(pool, &gate);
    for (int i = 0; i < 3; i++) {
        try_events(strand, &purged, 8);
        try_events(strand, &others, 2);
    }
    const size_t count = thrmgr_strand_purge(strand, NULL, &purged.tally);
    EXPECT_EQ(count, counter_get(&purged.tally.dropped));
    if (held) EXPECT_EQ(count, counter_get(&purged.accepted));
    if (discards) EXPECT_EQ(thrmgr_close(pool, THRMGR_DISCARD), 0);
    if (discards && held) EXPECT_SETTLED(&others);
    gate_open(&gate);
    drain(pool);
    EXPECT_SETTLED(&purged);
    EXPECT_SETTLED(&others);
}

static void purge_and_run(threadpool_t *pool, thrmgr_strand_t *strand) {
    queue_and_cancel(pool, strand, false);
}

static void purge_and_discard(threadpool_t *pool, thrmgr_strand_t *strand) {
    queue_and_cancel(pool, strand, true);
}

SCENARIO(events_are_purged_and_run) { with_a_strand(purge_and_run); }

SCENARIO(events_are_purged_and_discarded) { with_a_strand(purge_and_discard); }

static void fire_timers(threadpool_t *pool, thrmgr_strand_t *strand) {
    (void)pool;
    enum { TIMERS = 20 };
    thrmgr_timer_t *timers[TIMERS];
    counter_t fired = {0};
    int made = 0;
    for (int i = 0; i < TIMERS; i++) {
        made += WORKED(thrmgr_timer_create(strand, i % 2 ? -1 : LONG_MS, 0, counter_job, &fired,
                                           &timers[made]));
    }
    for (int i = 0; i < made; i++) EXPECT_EQ(thrmgr_timer_set(timers[i], i % 2, 0), 0);
    await_background(&fired, made);
    for (int i = 0; i < made; i++) EXPECT_EQ(thrmgr_timer_destroy(timers[i]), 0);
    EXPECT_EQ(counter_get(&fired), made);
}

SCENARIO(timers_fire) { with_a_strand(fire_timers); }

static unsigned count_and_pause(void *counter, int fd, unsigned ready) {
    (void)fd;
    counter_add(counter, ready == THRMGR_WRITE);
    return 0;
}

static void watch_a_pipe(threadpool_t *pool, thrmgr_strand_t *strand) {
    (void)pool;
    thrmgr_watch_t *watch;
    counter_t reports = {0};
    if (!WORKED(thrmgr_watch_create(strand, spare_pipe[1], THRMGR_WRITE, count_and_pause, &reports,
                                    &watch))) {
        return;
    }
    await_background(&reports, 1);
    EXPECT_EQ(thrmgr_watch_set(watch, THRMGR_WRITE), 0);
    await_background(&reports, 2);
    EXPECT_EQ(thrmgr_watch_destroy(watch), 0);
}

SCENARIO(a_watch_reports) { with_a_strand(watch_a_pipe); }

typedef struct routine {
    counter_t starts, rounds, stops;
} routine_t;

static void begin(void *routine) { counter_add(&((routine_t *)routine)->starts, 1); }

static void do_a_round(void *routine) { counter_add(&((routine_t *)routine)->rounds, 1); }

static void end(void *routine) { counter_add(&((routine_t *)routine)->stops, 1); }

SCENARIO(a_regular_job_starts_and_stops) {
    threadpool_t *pool = try_pool(2, 4);
    if (pool == NULL) return;
    routine_t routine = {0};
    const thrmgr_regular_config_t config = {.size = sizeof config,
                                            .name = "a name too long to fit inside a string",
                                            .on_start = begin,
                                            .run = do_a_round,
                                            .on_stop = end,
                                            .arg = &routine,
                                            .period_ms = 1};
    thrmgr_regular_t *regular;
    const bool started = WORKED(thrmgr_regular_start(pool, &config, &regular));
    thrmgr_regular_wake(regular);
    await_background(&routine.rounds, started ? 3 : 0);
    EXPECT_EQ(thrmgr_regular_stop(regular), 0);
    EXPECT_EQ(counter_get(&routine.stops), started);
    thrmgr_destroy(pool);
    EXPECT_EQ(counter_get(&routine.starts), started);
}
