/* Seeded random calls on strands and their sources, from threads and from events, racing a close.
 * Whatever the order, each accepted event gets one call, and each handler runs after them all. */
#include "support/support.h"

#include <sys/eventfd.h>

enum { STRANDS = 3, THREADS = 3, CALLS = 150, ROUNDS = 60 };

typedef struct lane {
    thrmgr_strand_t *strand;
    counter_t accepted, dropped;
    int ran, handled, callbacks; /* no lock: the strand's own */
} lane_t;

static struct {
    threadpool_t *pool;
    lane_t lanes[STRANDS];
    counter_t seed, calls;
} race;

static unsigned draw(void) {
    unsigned seed = (unsigned)counter_add(&race.seed, 1) * 2654435761U;
    return (unsigned)rand_r(&seed);
}

static void make_a_call(void);

static void run_event(void *arg) {
    lane_t *lane = arg;
    EXPECT_EQ(lane->handled, 0);
    lane->ran++;
    if (draw() % 3 == 0) make_a_call();
}

static void drop_event(void *arg) {
    lane_t *lane = arg;
    EXPECT_EQ(lane->handled, 0);
    counter_add(&lane->dropped, 1);
}

static void handle_shutdown(void *lane) { ((lane_t *)lane)->handled++; }

/* The argument is freed as soon as its source is destroyed, so a late call is a use after free. */
static void count_callback(void *arg) {
    lane_t *lane = *(lane_t **)arg;
    EXPECT_EQ(lane->handled, 0);
    lane->callbacks++;
}

static unsigned count_ready(void *arg, int fd, unsigned ready) {
    (void)fd;
    count_callback(arg);
    return ready;
}

static void use_sources(lane_t *lane) {
    lane_t **arg = malloc(sizeof(void *));
    thrmgr_timer_t *timer = NULL;
    thrmgr_watch_t *watch = NULL;
    const int fd = eventfd(0, EFD_NONBLOCK);
    *arg = lane;
    const int results[] = {
        thrmgr_timer_create(lane->strand, 0, 1, count_callback, arg, &timer),
        thrmgr_watch_create(lane->strand, fd, THRMGR_WRITE, count_ready, arg, &watch)};
    for (int i = 0; i < COUNT_OF(results); i++) EXPECT(results[i] == 0 || results[i] == ESHUTDOWN);
    if (draw() % 2 == 0) pause_briefly();
    EXPECT_EQ(thrmgr_timer_destroy(timer), 0);
    EXPECT_EQ(thrmgr_watch_destroy(watch), 0);
    close(fd);
    free(arg);
}

static void use_a_regular_job(void) {
    static counter_t rounds;
    const thrmgr_regular_config_t config = {
        .size = sizeof config, .run = counter_job, .arg = &rounds, .period_ms = 0};
    thrmgr_regular_t *regular = NULL;
    const int started = thrmgr_regular_start(race.pool, &config, &regular);
    EXPECT(started == 0 || started == ESHUTDOWN);
    thrmgr_regular_wake(regular);
    EXPECT_EQ(thrmgr_regular_stop(regular), 0);
}

static void make_a_call(void) {
    lane_t *lane = &race.lanes[draw() % STRANDS];
    const unsigned choice = draw() % 16;
    if (choice == 0) {
        thrmgr_strand_purge(lane->strand, NULL, NULL);
    } else if (choice == 1) {
        use_sources(lane);
    } else if (choice == 2) {
        use_a_regular_job();
    } else if (choice == 3) {
        if (thrmgr_exclusive_begin(race.pool, 1) == 0)
            EXPECT_EQ(thrmgr_exclusive_end(race.pool), 0);
    } else {
        const thrmgr_job_t event = {.run = run_event, .arg = lane, .drop = drop_event};
        const int result = thrmgr_strand_submit(lane->strand, &event, choice % 2 ? 0 : -1);
        EXPECT(result == 0 || result == EAGAIN || result == ESHUTDOWN || result == EDEADLK);
        if (result == 0) counter_add(&lane->accepted, 1);
    }
}

static void *make_calls(void *arg) {
    for (int i = 0; i < CALLS; i++) {
        make_a_call();
        counter_add(&race.calls, 1);
    }
    return arg;
}

TEST(no_race_loses_or_repeats_an_event_or_a_handler) {
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t threads[THREADS];
        memset(&race, 0, sizeof race);
        race.seed.value = round << 16;
        race.pool = pool_new(1 + round % 3, 0);
        for (int i = 0; i < STRANDS; i++) {
            lane_t *lane = &race.lanes[i];
            lane->strand = strand_new(race.pool, 1 + 4 * i);
            assert_int_equal(thrmgr_strand_on_shutdown(lane->strand, handle_shutdown, lane), 0);
        }
        for (int i = 0; i < THREADS; i++) {
            assert_int_equal(pthread_create(&threads[i], NULL, make_calls, NULL), 0);
        }
        counter_wait(&race.calls, THREADS * CALLS / 2);
        thrmgr_strand_shutdown(race.lanes[draw() % STRANDS].strand);
        assert_int_equal(thrmgr_close(race.pool, round % 2 ? THRMGR_DISCARD : THRMGR_FINISH), 0);
        for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
        thrmgr_destroy(race.pool);
        for (lane_t *lane = race.lanes; lane < race.lanes + STRANDS; lane++) {
            assert_int_equal(lane->ran + counter_get(&lane->dropped), counter_get(&lane->accepted));
            assert_int_equal(lane->handled, 1);
            thrmgr_strand_release(lane->strand);
        }
    }
}

static void *destroy_timer(void *timer) {
    EXPECT_EQ(thrmgr_timer_destroy(timer), 0);
    return NULL;
}

/* The sources share one reference, so the other timer's end may free the strand. */
TEST(a_destroy_that_meets_the_end_of_a_callback_outlasts_the_last_reference) {
    threadpool_t *pool = pool_new(1, 0);
    for (int round = 0; round < 300; round++) {
        thrmgr_strand_t *strand = strand_new(pool, 0);
        gate_t gate = {0};
        pthread_t destroyer;
        thrmgr_timer_t *running = timer_new(strand, 0, 0, gate_pass, &gate);
        thrmgr_timer_t *other = timer_new(strand, -1, 0, do_nothing, NULL);
        thrmgr_strand_release(strand);
        counter_wait(&gate.arrived, 1);
        assert_int_equal(pthread_create(&destroyer, NULL, destroy_timer, running), 0);
        pause_briefly();
        gate_open(&gate);
        destroy_timer(other);
        pthread_join(destroyer, NULL);
    }
    thrmgr_destroy(pool);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
