/* Long queues are cancelled in full and in order, and their memory is given back. */
#include <malloc.h>

#include "ways_in.h"

/* Several times what the library takes out of a queue at once. */
enum { MANY = 3500, ROOMY = 1 << 20 };

static struct record {
    int items[MANY];
    int count;
} runs, drops;

static void note_run(void *index) { runs.items[runs.count++] = (int)(intptr_t)index; }

static void note_drop(void *index) { drops.items[drops.count++] = (int)(intptr_t)index; }

static void note_other_run(void *index) { note_run(index); }

static thrmgr_job_t numbered(thrmgr_fn run, intptr_t index) {
    return (thrmgr_job_t){.run = run, .arg = (void *)index, .drop = note_drop};
}

static void assert_sequence(const struct record *record, int first, int step) {
    assert_int_equal(record->count, (MANY - first + step - 1) / step);
    for (int i = 0; i < record->count; i++) assert_int_equal(record->items[i], first + i * step);
}

static stage_t stuck_stage(gate_t *gate) {
    threadpool_t *pool = pool_new(1, ROOMY);
    runs.count = drops.count = 0;
    hold_workers(pool, gate, 1);
    return (stage_t){pool, strand_new(pool, ROOMY)};
}

enum { TIMERS = 7 };

/* Even events call note_run. Callbacks of timers are queued among them. */
static void post_with_timers(thrmgr_strand_t *strand, thrmgr_timer_t **timers, counter_t *ticks) {
    for (int i = 0; i < MANY; i++) {
        post(strand, numbered(i % 2 == 0 ? note_run : note_other_run, i));
        if (i % (MANY / TIMERS) != 0) continue;
        *timers++ = timer_new(strand, 0, 0, counter_job, ticks);
        await_background_thread();
    }
}

TEST(a_long_purge_takes_what_matches_and_leaves_the_timers) {
    gate_t gate = {0};
    counter_t ticks = {0};
    thrmgr_timer_t *timers[TIMERS];
    const stage_t stage = stuck_stage(&gate);
    post_with_timers(stage.strand, timers, &ticks);
    assert_int_equal(thrmgr_strand_purge(stage.strand, note_run, NULL), MANY / 2);
    gate_open(&gate);
    counter_wait(&ticks, TIMERS);
    for (int i = 0; i < TIMERS; i++) thrmgr_timer_destroy(timers[i]);
    stage_end(stage);
    assert_sequence(&drops, 0, 2);
    assert_sequence(&runs, 1, 2);
}

TEST(a_long_discard_drops_every_event_and_job_and_then_runs_the_handler) {
    gate_t gate = {0};
    tally_t tally = {0};
    counter_t ticks = {0};
    counter_t handled = {0};
    thrmgr_timer_t *timers[TIMERS];
    const stage_t stage = stuck_stage(&gate);
    assert_int_equal(thrmgr_strand_on_shutdown(stage.strand, counter_job, &handled), 0);
    post_with_timers(stage.strand, timers, &ticks);
    submit_times(stage.pool, tally_job(&tally), MANY);
    submit_times(stage.pool, in_bulk(tally_job(&tally)), MANY);
    assert_int_equal(thrmgr_close(stage.pool, THRMGR_DISCARD), 0);
    assert_sequence(&drops, 0, 1);
    assert_tally(&tally, 0, 2 * MANY);
    gate_open(&gate);
    for (int i = 0; i < TIMERS; i++) thrmgr_timer_destroy(timers[i]);
    stage_end(stage);
    assert_int_equal(runs.count + counter_get(&ticks), 0);
    assert_int_equal(counter_get(&handled), 1);
}

static int submit_in_both_lanes(const call_t *call) {
    submit_times(call->pool, call->job, MANY / 2);
    submit_times(call->pool, in_bulk(call->job), MANY / 2);
    return 0;
}

TEST(a_long_terminate_or_discard_drops_forked_and_submitted_jobs_of_both_lanes) {
    for (int discards = 0; discards < 2; discards++) {
        threadpool_t *pool = pool_new(1, ROOMY);
        jobgroup_t *group = thrmgr_group_new();
        actor_t parent = {0};
        tally_t tally = {0};
        const call_t fill = {
            .make = submit_in_both_lanes, .pool = pool, .job = in_group(group, tally_job(&tally))};
        runs.count = drops.count = 0;
        actor_start_job(&parent, pool, NULL);
        actor_do(&parent, fill);
        for (int i = 0; i < MANY; i++) {
            submit(pool, numbered(note_run, i));
            submit(pool, i % 2 == 0 ? fill.job : in_bulk(fill.job));
        }
        if (discards) thrmgr_close(pool, THRMGR_DISCARD);
        if (!discards) thrmgr_group_terminate(group);
        assert_tally(&tally, 0, 2 * MANY);
        assert_int_equal(thrmgr_group_wait(group, 0), 0);
        actor_finish(&parent);
        thrmgr_destroy(pool);
        thrmgr_group_release(group);
        assert_sequence(discards ? &drops : &runs, 0, 1);
    }
}

static int priority_of(int index) { return index * 7919 % 61; }

TEST(requests_keep_their_order_when_others_are_cancelled_from_among_them) {
    static uint64_t ids[MANY];
    gate_t gate = {0};
    gate_t top = {0};
    const stage_t stage = stuck_stage(&gate);
    thrmgr_scheduler_t *scheduler = NULL;
    assert_int_equal(thrmgr_scheduler_create(stage.pool, &scheduler), 0);
    for (intptr_t i = 0; i < MANY; i++) {
        const thrmgr_request_t request = {
            .work = note_run, .arg = (void *)i, .priority = priority_of((int)i)};
        assert_int_equal(thrmgr_scheduler_request(scheduler, &request, 0, &ids[i]), 0);
    }
    /* Some are cancelled before any request has started, and some after. */
    const thrmgr_request_t first = {.work = gate_pass, .arg = &top, .priority = 100};
    assert_int_equal(thrmgr_scheduler_request(scheduler, &first, 0, NULL), 0);
    for (int i = 0; i < MANY; i += 4)
        assert_int_equal(thrmgr_scheduler_cancel(scheduler, ids[i]), 0);
    gate_open(&gate);
    counter_wait(&top.arrived, 1);
    for (int i = MANY - 2; i > 0; i -= 4)
        assert_int_equal(thrmgr_scheduler_cancel(scheduler, ids[i]), 0);
    gate_open(&top);
    assert_int_equal(thrmgr_scheduler_run(scheduler), 0);
    assert_int_equal(thrmgr_scheduler_destroy(scheduler), 0);
    stage_end(stage);
    assert_int_equal(runs.count, MANY / 2);
    for (int i = 1; i < runs.count; i++) {
        const int before = runs.items[i - 1];
        const int after = runs.items[i];
        assert_int_equal(after % 2, 1);
        assert_true(priority_of(before) > priority_of(after) ||
                    (priority_of(before) == priority_of(after) && before < after));
    }
}

static long heap_in_use(void) {
    const struct mallinfo2 heap = mallinfo2();
    return (long)(heap.uordblks + heap.hblkhd);
}

static void wait_if_asked(void *gate) {
    if (gate != NULL) gate_pass(gate);
}

TEST(memory_comes_back_after_a_burst_while_one_job_stays) {
    enum { BURST = 100000, ALLOWED = 1 << 20 };
    if (is_instrumented()) skip_because("the tool has an allocator of its own");
    for (way_t way = 0; way < WAYS; way++) {
        inlet_t inlet;
        gate_t stays = {0};
        gate_t start = {0};
        inlet_open(&inlet, way, wait_if_asked, 2, ROOMY);
        inlet_fill(&inlet, &stays, 1);
        counter_wait(&stays.arrived, 1);
        hold_workers(inlet.pool, &start, 1);
        const long before = heap_in_use();
        inlet_fill(&inlet, NULL, BURST);
        gate_open(&start);
        WAIT_UNTIL(stats_of(inlet.pool).completed == BURST + 1);
        if (way == REQUEST) assert_int_equal(thrmgr_scheduler_poll(inlet.scheduler), BURST);
        WAIT_UNTIL(heap_in_use() - before < ALLOWED);
        gate_open(&stays);
        inlet_close(&inlet);
    }
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
