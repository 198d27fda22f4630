/* How a pool is set up and fed. Plain C, since our own calls are made from C. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What named jobs and jobs that announce their task say. */
#define TASK_COMMAND "MULTISCANFILE"
#define TASK_FILE "/srv/mail/spool/incoming/message-000001.eml"

enum lanes { LANES_SINGLE, LANES_BULK, LANES_BOTH /* in turns */ };
enum api { API_DISPATCH, API_SUBMIT, API_BATCH };

struct pool_spec {
    int producers;
    int threads;
    int queue_max;
    /* The peers have none of these four; the textbook pool has all. */
    enum lanes lanes;
    bool grouped;
    bool named;
    bool sets_task; /* every job announces the file that it works on */
    /* Ours alone. */
    enum api api;
    bool watched; /* a thread reads the statistics 100 times a second */
    /* Runs every job; the argument is the job's id. */
    void (*job)(void *id);
};

static inline bool goes_bulk(enum lanes lanes, uintptr_t id) {
    return lanes == LANES_BULK || (lanes == LANES_BOTH && id % 2 == 0);
}
