/* Every way to give a pool a job, so that a test can show a guarantee for each. */
#ifndef TESTS_OVERLOAD_WAYS_IN_H
#define TESTS_OVERLOAD_WAYS_IN_H

#include "support/support.h"

typedef enum way {
    SINGLE,
    BULK,
    GROUPED,
    GROUPED_BULK,
    BATCH,
    CHAIN,
    CLASSIC,
    CLASSIC_BULK,
    REQUEST,
    WAYS
} way_t;

/* A pool whose jobs all call `run`, and all come in one way. */
typedef struct inlet {
    way_t way;
    thrmgr_fn run;
    threadpool_t *pool;
    jobgroup_t *group;
    thrmgr_scheduler_t *scheduler;
} inlet_t;

void inlet_open(inlet_t *inlet, way_t way, thrmgr_fn run, int max_threads, int queue_max);
/* Waits for room, and answers as thrmgr_submit does. One inlet at a time may use CHAIN. */
int inlet_submit(const inlet_t *inlet, void *arg);
void inlet_fill(const inlet_t *inlet, void *arg, int count); /* all must be accepted */
void inlet_close(inlet_t *inlet);                            /* drains the pool first */

#endif
