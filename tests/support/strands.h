/* Strands for tests. What can fail here reports through EXPECT, so any thread may call it. */
#ifndef TESTS_SUPPORT_STRANDS_H
#define TESTS_SUPPORT_STRANDS_H

#include <thrmgr.h>

#include "actor.h"

/* A pool with one strand on it. */
typedef struct stage {
    threadpool_t *pool;
    thrmgr_strand_t *strand;
} stage_t;

stage_t stage_new(int max_threads, int strand_queue_max);
void stage_end(stage_t stage); /* releases the strand and destroys the pool */

thrmgr_strand_t *strand_new(threadpool_t *pool, int queue_max);
/* Submits an event that must be accepted, waiting for room. */
void post(thrmgr_strand_t *strand, thrmgr_job_t event);
int try_post(thrmgr_strand_t *strand, thrmgr_job_t event);
/* Returns once an event of the strand stands at the gate. */
void hold_strand(thrmgr_strand_t *strand, gate_t *gate);
void actor_start_event(actor_t *actor, thrmgr_strand_t *strand);
call_t call_post(thrmgr_strand_t *strand, thrmgr_job_t event, int timeout_ms);

thrmgr_timer_t *timer_new(thrmgr_strand_t *strand, int delay_ms, int period_ms, thrmgr_fn run,
                          void *arg);
/* Returns once every timer that is due, and every descriptor that is ready, has been queued on its
 * strand. It needs no worker of the pools under test. */
void await_background_thread(void);

/* Records the order of calls that do not overlap: trail_job(&trail, 'a') appends an 'a'. */
typedef struct trail {
    char text[64];
    struct trail_mark {
        struct trail *trail;
        char letter;
    } marks[64];
    counter_t marked;
} trail_t;

thrmgr_job_t trail_job(trail_t *trail, char letter); /* its drop appends the capital letter */

#endif
