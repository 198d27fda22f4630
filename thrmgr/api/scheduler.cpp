#include "scheduler/scheduler.hpp"

#include "api/boundary.hpp"
#include "sys/hooks.hpp"

using namespace thrmgr;
using namespace thrmgr::api;

namespace {

Scheduler &unwrap(thrmgr_scheduler_t *scheduler) {
    return *reinterpret_cast<Scheduler *>(scheduler);
}

int check(const char *call, thrmgr_scheduler_t *scheduler) {
    if (scheduler == nullptr) return invalid(call, "scheduler is NULL");
    return unwrap(scheduler).is_stale() ? ESTALE : 0;
}

} // namespace

int thrmgr_scheduler_create(threadpool_t *pool, thrmgr_scheduler_t **scheduler) {
    if (scheduler == nullptr) return invalid(__func__, "scheduler is NULL");
    *scheduler = nullptr;
    if (pool == nullptr) return invalid(__func__, "pool is NULL");
    Scheduler *created = nullptr;
    const int result = Scheduler::create(unwrap(pool), created);
    if (result == EMFILE || result == ENFILE)
        sys::log(THRMGR_LOG_ERROR, "%s: out of descriptors", __func__);
    *scheduler = reinterpret_cast<thrmgr_scheduler_t *>(created);
    return result_of(__func__, result);
}

int thrmgr_scheduler_request(thrmgr_scheduler_t *scheduler, const thrmgr_request_t *request,
                             int timeout_ms, uint64_t *id) {
    uint64_t unwanted = 0;
    uint64_t &new_id = id != nullptr ? *id : unwanted;
    new_id = 0;
    if (const int error = check(__func__, scheduler)) return error;
    if (request == nullptr) return invalid(__func__, "request is NULL");
    if (request->work == nullptr) return invalid(__func__, "the request's work is NULL");
    if (request->flags != 0) return invalid(__func__, "the request's flags are not 0");
    return result_of(__func__,
                     unwrap(scheduler).request(*request, sys::Deadline(timeout_ms), new_id));
}

int thrmgr_scheduler_cancel(thrmgr_scheduler_t *scheduler, uint64_t id) {
    if (const int error = check(__func__, scheduler)) return error;
    return unwrap(scheduler).cancel(id);
}

int thrmgr_scheduler_run(thrmgr_scheduler_t *scheduler) {
    if (const int error = check(__func__, scheduler)) return error;
    return unwrap(scheduler).run();
}

void thrmgr_scheduler_stop(thrmgr_scheduler_t *scheduler) {
    if (scheduler != nullptr) unwrap(scheduler).stop();
}

int thrmgr_scheduler_fd(thrmgr_scheduler_t *scheduler) {
    const int error = check(__func__, scheduler);
    if (error == 0) return unwrap(scheduler).fd();
    errno = error;
    return -1;
}

size_t thrmgr_scheduler_poll(thrmgr_scheduler_t *scheduler) {
    return check(__func__, scheduler) == 0 ? unwrap(scheduler).poll() : 0;
}

int thrmgr_scheduler_destroy(thrmgr_scheduler_t *scheduler) {
    return scheduler != nullptr ? unwrap(scheduler).destroy() : 0;
}

void thrmgr_scheduler_release(thrmgr_scheduler_t *scheduler) {
    if (scheduler != nullptr) unwrap(scheduler).disown();
}
