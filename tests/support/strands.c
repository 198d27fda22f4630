#include "strands.h"

#include <ctype.h>
#include <string.h>

#include "pools.h"
#include "suite.h"
#include "system.h"

stage_t stage_new(int max_threads, int strand_queue_max) {
    threadpool_t *pool = pool_new(max_threads, 0);
    return (stage_t){pool, strand_new(pool, strand_queue_max)};
}

void stage_end(stage_t stage) {
    thrmgr_strand_release(stage.strand);
    thrmgr_destroy(stage.pool);
}

thrmgr_strand_t *strand_new(threadpool_t *pool, int queue_max) {
    const thrmgr_strand_config_t config = {.size = sizeof config, .queue_max = queue_max};
    thrmgr_strand_t *strand = NULL;
    EXPECT_EQ(thrmgr_strand_create(pool, &config, &strand), 0);
    return strand;
}

void post(thrmgr_strand_t *strand, thrmgr_job_t event) {
    EXPECT_EQ(thrmgr_strand_submit(strand, &event, THRMGR_FOREVER), 0);
}

int try_post(thrmgr_strand_t *strand, thrmgr_job_t event) {
    return thrmgr_strand_submit(strand, &event, 0);
}

void hold_strand(thrmgr_strand_t *strand, gate_t *gate) {
    const int before = counter_get(&gate->arrived);
    post(strand, job_of(gate_pass, gate));
    counter_wait(&gate->arrived, before + 1);
}

void actor_start_event(actor_t *actor, thrmgr_strand_t *strand) {
    post(strand, actor_job(actor));
    actor_wait_started(actor);
}

static int make_post(const call_t *call) {
    return thrmgr_strand_submit(call->arg, &call->job, call->timeout_ms);
}

call_t call_post(thrmgr_strand_t *strand, thrmgr_job_t event, int timeout_ms) {
    return (call_t){.make = make_post, .job = event, .timeout_ms = timeout_ms, .arg = strand};
}

thrmgr_timer_t *timer_new(thrmgr_strand_t *strand, int delay_ms, int period_ms, thrmgr_fn run,
                          void *arg) {
    thrmgr_timer_t *timer = NULL;
    EXPECT_EQ(thrmgr_timer_create(strand, delay_ms, period_ms, run, arg, &timer), 0);
    return timer;
}

/* An events thread that has only just started has no name yet, but is awake. */
static bool may_have_events_to_queue(pid_t tid) {
    return tid != current_tid() &&
           (thread_is_awake(tid) || (is_events_thread(tid) && thread_is_pausing(tid)));
}

/* The pause before each look lets the kernel deliver an alarm that is due. */
void await_background_thread(void) {
    for (int calm_looks = 0; calm_looks < 3;) {
        pause_briefly();
        calm_looks = count_threads(may_have_events_to_queue) != 0 ? 0 : calm_looks + 1;
    }
}

static void append(const struct trail_mark *mark, int letter) {
    mark->trail->text[strlen(mark->trail->text)] = (char)letter;
}

static void mark_run(void *mark) { append(mark, ((struct trail_mark *)mark)->letter); }

static void mark_drop(void *mark) { append(mark, toupper(((struct trail_mark *)mark)->letter)); }

thrmgr_job_t trail_job(trail_t *trail, char letter) {
    struct trail_mark *mark = &trail->marks[counter_add(&trail->marked, 1) - 1];
    *mark = (struct trail_mark){trail, letter};
    return (thrmgr_job_t){.run = mark_run, .arg = mark, .drop = mark_drop};
}
