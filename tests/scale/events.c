/* Many strands, timers and watches. */
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "scale.h"

TEST(a_hundred_thousand_strands_are_small_while_idle) {
    enum { STRANDS = 100000, EVENTS = 10, BYTES_PER_IDLE_STRAND = 256 };
    static thrmgr_strand_t *strands[STRANDS];
    meter_t meter = meter_start();
    threadpool_t *pool = pool_new(2, 8);
    for (int i = 0; i < STRANDS; i++) {
        assert_int_equal(thrmgr_strand_create(pool, NULL, &strands[i]), 0);
    }
    const long idle = STRANDS * BYTES_PER_IDLE_STRAND + 64 * KIB;
    assert_at_most(meter_lap(&meter, "strands created", STRANDS), idle);
    long ran = 0;
    const thrmgr_job_t event = job_of(add_one, &ran);
    for (int i = 0; i < STRANDS * EVENTS; i++) {
        assert_int_equal(thrmgr_strand_submit(strands[i % STRANDS], &event, THRMGR_FOREVER), 0);
    }
    drain(pool);
    assert_at_most(meter_lap(&meter, "events run on them", STRANDS * EVENTS), idle);
    assert_int_equal(ran, STRANDS * EVENTS);
    for (int i = 0; i < STRANDS; i++) thrmgr_strand_release(strands[i]);
    thrmgr_destroy(pool);
    meter_lap(&meter, "strands released", STRANDS);
    assert_all_returned(&meter);
}

TEST(a_million_timers_give_their_memory_back_long_before_they_are_due) {
    enum { TIMERS = 1000000, BYTES_PER_TIMER = 256 };
    static thrmgr_timer_t *timers[TIMERS];
    meter_t meter = meter_start();
    threadpool_t *pool = pool_new(2, 8);
    thrmgr_strand_t *strand;
    assert_int_equal(thrmgr_strand_create(pool, NULL, &strand), 0);
    long fired = 0;
    for (int i = 0; i < TIMERS; i++) {
        const int delay = LONG_MS + i * 7 % TIMERS;
        assert_int_equal(thrmgr_timer_create(strand, delay, 0, add_one, &fired, &timers[i]), 0);
    }
    assert_at_most(meter_lap(&meter, "timers set", TIMERS), (long)TIMERS * BYTES_PER_TIMER);
    for (int i = 0; i < TIMERS; i++) assert_int_equal(thrmgr_timer_destroy(timers[i]), 0);
    assert_at_most(meter_lap(&meter, "timers destroyed", TIMERS), MIB);
    thrmgr_strand_release(strand);
    thrmgr_destroy(pool);
    assert_int_equal(fired, 0);
    assert_all_returned(&meter);
}

static unsigned take_one(void *calls, int fd, unsigned ready) {
    eventfd_t value = 0;
    EXPECT_EQ(ready, THRMGR_READ);
    EXPECT_EQ(eventfd_read(fd, &value), 0);
    counter_add(calls, 1);
    return THRMGR_READ;
}

TEST(ten_thousand_watches_each_report_their_descriptor) {
    enum { WATCHES = 10000, ROUNDS = 3 };
    static int fds[WATCHES];
    static thrmgr_watch_t *watches[WATCHES];
    struct rlimit files;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &files), 0);
    files.rlim_cur = files.rlim_max;
    if (files.rlim_max < WATCHES + 64) skip_because("too few descriptors are allowed");
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &files), 0);

    threadpool_t *pool = pool_new(2, 8);
    thrmgr_strand_t *strand = NULL;
    counter_t calls = {0};
    assert_int_equal(thrmgr_strand_create(pool, NULL, &strand), 0);
    for (int i = 0; i < WATCHES; i++) {
        fds[i] = eventfd(0, EFD_NONBLOCK);
        assert_int_equal(
            thrmgr_watch_create(strand, fds[i], THRMGR_READ, take_one, &calls, &watches[i]), 0);
    }
    for (int round = 1; round <= ROUNDS; round++) {
        for (int i = 0; i < WATCHES; i++) assert_int_equal(eventfd_write(fds[i], 1), 0);
        counter_wait(&calls, round * WATCHES);
    }
    for (int i = 0; i < WATCHES; i++) {
        assert_int_equal(thrmgr_watch_destroy(watches[i]), 0);
        close(fds[i]);
    }
    thrmgr_strand_release(strand);
    thrmgr_destroy(pool);
    assert_int_equal(counter_get(&calls), ROUNDS * WATCHES);
}
