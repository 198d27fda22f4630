#include "requests.h"

#include <errno.h>
#include <poll.h>
#include <thrmgr.h>

static threadpool_t *pool;
static thrmgr_scheduler_t *scheduler;
static _Alignas(128) struct round_trips left;
static int failure;

static void complete(void *id, int status);

static void request_next(void) {
    if (left.count == 0) return;
    --left.count;
    const thrmgr_request_t request = {
        .work = left.work, .done = complete, .arg = (void *)left.first++};
    const int error = thrmgr_scheduler_request(scheduler, &request, THRMGR_FOREVER, NULL);
    if (error) failure = error;
}

static void complete(void *id, int status) {
    if (status) failure = status;
    left.done(id);
    request_next();
}

int our_scheduler_open(int threads) {
    thrmgr_config_t config = THRMGR_CONFIG_INIT;
    config.max_threads = threads;
    const int error = thrmgr_create(&config, &pool);
    return error ? error : thrmgr_scheduler_create(pool, &scheduler);
}

int our_round_trips(const struct round_trips *trips, bool through_descriptor) {
    left = *trips;
    for (uint64_t i = 0; i < trips->window; ++i) request_next();
    if (!through_descriptor) {
        const int error = thrmgr_scheduler_run(scheduler);
        return error ? error : failure;
    }
    struct pollfd watched = {.fd = thrmgr_scheduler_fd(scheduler), .events = POLLIN};
    for (uint64_t delivered = 0; delivered < trips->count && !failure;) {
        if (poll(&watched, 1, -1) < 0) return errno;
        delivered += thrmgr_scheduler_poll(scheduler);
    }
    return failure;
}

void our_scheduler_close(void) {
    thrmgr_scheduler_destroy(scheduler);
    thrmgr_destroy(pool);
}
