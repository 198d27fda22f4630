#include "calls.h"

#include <errno.h>
#include <thrmgr.h>

enum { BATCH_LENGTH = 64, IDLE_TIMEOUT_S = 30 };

/* Read by every job that needs more than `spec.job`, and written only by open. */
static struct {
    _Alignas(128) struct pool_spec spec;
    threadpool_t *pool;
    jobgroup_t *group;
    thrmgr_fn run;
} state;

static void *as_argument(uintptr_t id) { return (void *)id; }

static bool is_classic(void) { return state.spec.api == API_DISPATCH; }

static void run_with_extras(void *id) {
    if (state.spec.sets_task) thrmgr_setactivetask(TASK_FILE, TASK_COMMAND);
    state.spec.job(id);
    if (state.group && is_classic()) thrmgr_group_finished(state.group, EXIT_OK);
}

static int open_pool(const struct pool_spec *spec) {
    state.spec = *spec;
    state.group = spec->grouped ? thrmgr_group_new() : NULL;
    if (spec->grouped && !state.group) return ENOMEM;
    state.run = spec->sets_task || (spec->grouped && is_classic()) ? run_with_extras : spec->job;
    if (is_classic()) {
        state.pool = thrmgr_new(spec->threads, IDLE_TIMEOUT_S, spec->queue_max, state.run);
        return state.pool ? 0 : errno;
    }
    thrmgr_config_t config = THRMGR_CONFIG_INIT;
    config.max_threads = spec->threads;
    config.queue_max = spec->queue_max;
    return thrmgr_create(&config, &state.pool);
}

static thrmgr_lane_t lane_of(uintptr_t id, enum lanes lanes) {
    return goes_bulk(lanes, id) ? THRMGR_BULK : THRMGR_SINGLE;
}

static thrmgr_job_t job_for(uintptr_t id, enum lanes lanes) {
    return (thrmgr_job_t){.run = state.run,
                          .arg = as_argument(id),
                          .name = state.spec.named ? TASK_COMMAND : NULL,
                          .group = state.group,
                          .lane = lane_of(id, lanes)};
}

static int dispatch_each(uintptr_t id, uintptr_t end, enum lanes lanes) {
    const bool plain = !state.group && lanes == LANES_SINGLE;
    for (; id != end; ++id) {
        void *data = as_argument(id);
        const int accepted =
            plain ? thrmgr_dispatch(state.pool, data)
                  : thrmgr_group_dispatch(state.pool, state.group, data, goes_bulk(lanes, id));
        if (!accepted) return errno;
    }
    return 0;
}

static int submit_each(uintptr_t id, uintptr_t end, enum lanes lanes) {
    int error = 0;
    for (; id != end && !error; ++id) {
        const thrmgr_job_t job = job_for(id, lanes);
        error = thrmgr_submit(state.pool, &job, THRMGR_FOREVER);
    }
    return error;
}

static int submit_batches(uintptr_t id, uintptr_t end, enum lanes lanes) {
    thrmgr_job_t jobs[BATCH_LENGTH];
    for (size_t i = 0; i < BATCH_LENGTH; ++i) jobs[i] = job_for(0, LANES_SINGLE);
    int error = 0;
    while (id != end && !error) {
        size_t count = 0;
        size_t accepted = 0;
        for (; count < BATCH_LENGTH && id + count != end; ++count) {
            jobs[count].arg = as_argument(id + count);
            jobs[count].lane = lane_of(id + count, lanes);
        }
        error = thrmgr_submit_batch(state.pool, jobs, count, THRMGR_FOREVER, &accepted);
        id += accepted;
    }
    return error;
}

static int submit(uintptr_t first, uint64_t count, enum lanes lanes) {
    if (is_classic()) return dispatch_each(first, first + count, lanes);
    if (state.spec.api == API_BATCH) return submit_batches(first, first + count, lanes);
    return submit_each(first, first + count, lanes);
}

static int read_stats(int report_fd) {
    thrmgr_stats_t stats = {.size = sizeof stats};
    if (thrmgr_printstats(report_fd, '\n') != 0) return errno;
    return thrmgr_get_stats(state.pool, &stats);
}

static int close_pool(void) {
    int error = 0;
    if (state.group && is_classic()) {
        unsigned ok = 0;
        unsigned failed = 0;
        unsigned total = 0;
        thrmgr_group_waitforall(state.group, &ok, &failed, &total);
        if (ok != total) error = EIO;
    } else if (state.group) {
        error = thrmgr_group_wait(state.group, THRMGR_FOREVER);
        thrmgr_group_release(state.group);
    }
    thrmgr_destroy(state.pool);
    return error;
}

const struct pool_calls *our_pool_calls(void) {
    static const struct pool_calls calls = {open_pool, submit, read_stats, close_pool};
    return &calls;
}
