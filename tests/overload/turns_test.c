/* Under a backlog, jobs, forked jobs and events all get their turns. */
#include "ways_in.h"

enum { BACKLOG = 200 };

/* Notes how much of a backlog had been done when it first ran. */
typedef struct witness {
    counter_t done, calls;
    int seen;
} witness_t;

static void look(void *arg) {
    witness_t *witness = arg;
    if (counter_get(&witness->calls) == 0) witness->seen = counter_get(&witness->done);
    counter_add(&witness->calls, 1);
}

static unsigned look_and_pause(void *witness, int fd, unsigned ready) {
    (void)fd;
    (void)ready;
    look(witness);
    return 0;
}

typedef enum source { EVENT, TIMER, WATCH, REGULAR } source_t;

static void assert_passes_a_backlog(source_t source) {
    for (way_t way = 0; way < WAYS; way++) {
        inlet_t inlet;
        gate_t start = {0};
        witness_t witness = {0};
        thrmgr_timer_t *timer = NULL;
        thrmgr_watch_t *watch = NULL;
        thrmgr_regular_t *regular = NULL;
        const thrmgr_regular_config_t once = {
            .size = sizeof once, .run = look, .arg = &witness, .on_start = look, .period_ms = -1};
        int ends[2];
        assert_int_equal(pipe(ends), 0);
        inlet_open(&inlet, way, counter_job, 1, 0);
        thrmgr_strand_t *strand = strand_new(inlet.pool, 0);
        hold_workers(inlet.pool, &start, 1);
        inlet_fill(&inlet, &witness.done, BACKLOG);

        if (source == EVENT) post(strand, job_of(look, &witness));
        if (source == TIMER) timer = timer_new(strand, 0, 0, look, &witness);
        if (source == WATCH)
            EXPECT_EQ(thrmgr_watch_create(strand, ends[1], THRMGR_WRITE, look_and_pause, &witness,
                                          &watch),
                      0);
        if (source == REGULAR) EXPECT_EQ(thrmgr_regular_start(inlet.pool, &once, &regular), 0);
        if (source == TIMER) outlast_a_short_timeout();
        await_background_thread();
        gate_open(&start);
        counter_wait(&witness.calls, 1);

        thrmgr_timer_destroy(timer);
        thrmgr_watch_destroy(watch);
        thrmgr_regular_stop(regular);
        thrmgr_strand_release(strand);
        inlet_close(&inlet);
        close(ends[0]);
        close(ends[1]);
        assert_in_range(witness.seen, 0, 1);
    }
}

TEST(an_event_waits_for_one_job_at_most) { assert_passes_a_backlog(EVENT); }

TEST(a_timer_waits_for_one_job_at_most) { assert_passes_a_backlog(TIMER); }

TEST(a_watch_waits_for_one_job_at_most) { assert_passes_a_backlog(WATCH); }

TEST(a_regular_job_waits_for_one_job_at_most) { assert_passes_a_backlog(REGULAR); }

/* Slow work that stops being slow once the witness has run. */
static void work_slowly(void *arg) {
    witness_t *witness = arg;
    if (counter_get(&witness->calls) == 0) usleep(1000);
    counter_add(&witness->done, 1);
}

TEST(many_quanta_of_empty_events_do_not_wait_for_a_backlog_of_slow_jobs) {
    const stage_t stage = stage_new(1, 0);
    gate_t start = {0};
    witness_t witness = {0};
    hold_workers(stage.pool, &start, 1);
    submit_times(stage.pool, job_of(work_slowly, &witness), 1000);
    for (int i = 0; i < 100; i++) post(stage.strand, job_of(do_nothing, NULL));
    post(stage.strand, job_of(look, &witness));
    gate_open(&start);
    stage_end(stage);
    assert_in_range(witness.seen, 1, 300); /* 20, unless the worker loses its CPU in an event */
}

TEST(many_strands_of_slow_events_do_not_starve_empty_jobs) {
    enum { STRANDS = 50, EVENTS = 40 };
    for (int bulk = 0; bulk < 2; bulk++) {
        threadpool_t *pool = pool_new(1, 0);
        gate_t start = {0};
        witness_t witness = {0};
        hold_workers(pool, &start, 1);
        for (int i = 0; i < STRANDS; i++) {
            thrmgr_strand_t *strand = strand_new(pool, 0);
            for (int j = 0; j < EVENTS; j++) post(strand, job_of(work_slowly, &witness));
            thrmgr_strand_release(strand);
        }
        for (int i = 0; i <= BACKLOG; i++) {
            const thrmgr_job_t job = job_of(i < BACKLOG ? do_nothing : look, &witness);
            submit(pool, bulk ? in_bulk(job) : job);
        }
        gate_open(&start);
        thrmgr_destroy(pool);
        assert_in_range(witness.seen, 1, STRANDS * EVENTS / 2);
    }
}

TEST(rounds_that_never_stop_do_not_starve_any_kind_of_job) {
    const thrmgr_regular_config_t endless = {.size = sizeof endless, .run = do_nothing};
    for (way_t way = 0; way < WAYS; way++) {
        inlet_t inlet;
        counter_t done = {0};
        thrmgr_regular_t *regulars[8];
        inlet_open(&inlet, way, counter_job, 1, 4);
        for (int i = 0; i < COUNT_OF(regulars); i++)
            assert_int_equal(thrmgr_regular_start(inlet.pool, &endless, &regulars[i]), 0);
        inlet_fill(&inlet, &done, 20);
        counter_wait(&done, 20);
        for (int i = 0; i < COUNT_OF(regulars); i++) thrmgr_regular_stop(regulars[i]);
        inlet_close(&inlet);
    }
}

static void work_for_a_clock_tick(void *arg) {
    witness_t *witness = arg;
    if (counter_get(&witness->calls) == 0) outlast_a_short_timeout();
    counter_add(&witness->done, 1);
}

/* Has the parent fork jobs into a new group, for which it does not wait. */
static void fork_backlog(actor_t *parent, threadpool_t *pool, thrmgr_job_t child, int count) {
    child.group = thrmgr_group_new();
    for (int i = 0; i < count; i++)
        assert_int_equal(actor_do(parent, call_submit(pool, child, 0)), 0);
    thrmgr_group_release(child.group);
}

static void assert_takes_turns_with_a_fan_out(bool is_forked_too) {
    for (thrmgr_lane_t lane = THRMGR_SINGLE; lane <= THRMGR_BULK; lane++) {
        threadpool_t *pool = pool_new(2, 0);
        gate_t start = {0};
        actor_t parent = {0};
        witness_t witness = {0};
        const thrmgr_job_t child = {.run = work_for_a_clock_tick, .arg = &witness, .lane = lane};
        const thrmgr_job_t latecomer = {.run = look, .arg = &witness, .lane = lane};
        hold_workers(pool, &start, 1);
        actor_start_job(&parent, pool, NULL);
        fork_backlog(&parent, pool, child, BACKLOG);
        if (is_forked_too) {
            fork_backlog(&parent, pool, latecomer, 1);
        } else {
            submit(pool, latecomer);
        }
        gate_open(&start);
        counter_wait(&witness.calls, 1);
        actor_finish(&parent);
        thrmgr_destroy(pool);
        assert_in_range(witness.seen, 0, 2);
    }
}

TEST(a_job_takes_turns_with_a_fan_out_in_its_lane) { assert_takes_turns_with_a_fan_out(false); }

TEST(two_fan_outs_take_turns) { assert_takes_turns_with_a_fan_out(true); }

static void hit_or_miss(void *disk) {
    if (disk != NULL) gate_pass(disk);
}

TEST(jobs_that_block_among_empty_ones_reach_every_worker) {
    enum { THREADS = 16 };
    for (way_t way = 0; way < WAYS; way++) {
        inlet_t inlet;
        inlet_open(&inlet, way, hit_or_miss, THREADS, 4096);
        for (int round = 0; round < 2; round++) { /* workers that start, then ones that sleep */
            gate_t disk = {0};
            for (int i = 0; i < THREADS; i++) {
                inlet_fill(&inlet, NULL, scaled(200, 20));
                inlet_fill(&inlet, &disk, 1);
            }
            counter_wait(&disk.arrived, THREADS);
            gate_open(&disk);
            drain(inlet.pool);
        }
        inlet_close(&inlet);
    }
}

static int on_disk;
static counter_t company;

static void hit_or_brief_miss(void *is_miss) {
    if (is_miss == NULL) return;
    counter_add(&company, __atomic_add_fetch(&on_disk, 1, __ATOMIC_RELAXED));
    usleep(50);
    __atomic_sub_fetch(&on_disk, 1, __ATOMIC_RELAXED);
}

/* A busy machine lowers the count, so it takes the first round that is good enough. */
TEST(jobs_that_block_briefly_among_empty_ones_overlap) {
    enum { THREADS = 16, MISSES = 500, HITS_PER_MISS = 200 };
    if (is_instrumented())
        skip_because("under the tool, the empty jobs take longer than the others");
    inlet_t inlet;
    int average = 0;
    inlet_open(&inlet, SINGLE, hit_or_brief_miss, THREADS, 1 << 20);
    assert_int_equal(thrmgr_resize(inlet.pool, THREADS, THREADS), 0);
    for (int round = 0; round < 20 && average < THREADS / 2; round++) {
        company = (counter_t){0};
        assert_int_equal(thrmgr_exclusive_begin(inlet.pool, THRMGR_FOREVER), 0);
        for (int i = 0; i < MISSES; i++) {
            inlet_fill(&inlet, NULL, HITS_PER_MISS);
            inlet_fill(&inlet, &inlet, 1);
        }
        assert_int_equal(thrmgr_exclusive_end(inlet.pool), 0);
        drain(inlet.pool);
        average = counter_get(&company) / MISSES;
    }
    inlet_close(&inlet);
    assert_in_range(average, THREADS / 2, THREADS);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
