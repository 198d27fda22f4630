/* Library calls as values, for an actor to make. A void call answers 0. */
#ifndef TESTS_SUPPORT_CALLS_H
#define TESTS_SUPPORT_CALLS_H

#include <thrmgr.h>

/* A suite adds a call of its own by setting `make` and the fields that it reads. */
typedef struct call {
    int (*make)(const struct call *call);
    threadpool_t *pool;
    jobgroup_t *group;
    thrmgr_job_t job;
    int timeout_ms;
    void *arg;
} call_t;

call_t call_submit(threadpool_t *pool, thrmgr_job_t job, int timeout_ms);
call_t call_drain(threadpool_t *pool, int timeout_ms);
call_t call_destroy(threadpool_t *pool);
call_t call_cancelled(void);
call_t call_group_wait(jobgroup_t *group, int timeout_ms);
call_t call_exclusive_begin(threadpool_t *pool, int timeout_ms);
call_t call_exclusive_end(threadpool_t *pool);
call_t call_function(thrmgr_fn run, void *arg);

#endif
