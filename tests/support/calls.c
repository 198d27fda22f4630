#include "calls.h"

static int make_submit(const call_t *call) {
    return thrmgr_submit(call->pool, &call->job, call->timeout_ms);
}

call_t call_submit(threadpool_t *pool, thrmgr_job_t job, int timeout_ms) {
    return (call_t){.make = make_submit, .pool = pool, .job = job, .timeout_ms = timeout_ms};
}

static int make_drain(const call_t *call) { return thrmgr_drain(call->pool, call->timeout_ms); }

call_t call_drain(threadpool_t *pool, int timeout_ms) {
    return (call_t){.make = make_drain, .pool = pool, .timeout_ms = timeout_ms};
}

static int make_destroy(const call_t *call) {
    thrmgr_destroy(call->pool);
    return 0;
}

call_t call_destroy(threadpool_t *pool) { return (call_t){.make = make_destroy, .pool = pool}; }

static int make_cancelled(const call_t *call) {
    (void)call;
    return thrmgr_cancelled() != 0;
}

call_t call_cancelled(void) { return (call_t){.make = make_cancelled}; }

static int make_group_wait(const call_t *call) {
    return thrmgr_group_wait(call->group, call->timeout_ms);
}

call_t call_group_wait(jobgroup_t *group, int timeout_ms) {
    return (call_t){.make = make_group_wait, .group = group, .timeout_ms = timeout_ms};
}

static int make_exclusive_begin(const call_t *call) {
    return thrmgr_exclusive_begin(call->pool, call->timeout_ms);
}

call_t call_exclusive_begin(threadpool_t *pool, int timeout_ms) {
    return (call_t){.make = make_exclusive_begin, .pool = pool, .timeout_ms = timeout_ms};
}

static int make_exclusive_end(const call_t *call) { return thrmgr_exclusive_end(call->pool); }

call_t call_exclusive_end(threadpool_t *pool) {
    return (call_t){.make = make_exclusive_end, .pool = pool};
}

static int make_function(const call_t *call) {
    call->job.run(call->job.arg);
    return 0;
}

call_t call_function(thrmgr_fn run, void *arg) {
    return (call_t){.make = make_function, .job = {.run = run, .arg = arg}};
}
