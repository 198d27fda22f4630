#include "events/watch.hpp"

#include "api/strand.hpp"

using namespace thrmgr;
using namespace thrmgr::api;

namespace {

Watch &unwrap(thrmgr_watch_t *watch) { return *reinterpret_cast<Watch *>(watch); }

int check_events(const char *call, unsigned events) {
    return (events & ~Watch::kAllEvents) != 0 ? invalid(call, "events has unknown bits") : 0;
}

// Turns what epoll_ctl(2) says into the library's own results.
int result_of_watching(const char *call, int result) {
    switch (result) {
    case EBADF:
        return invalid(call, "fd is not open");
    case EPERM:
    case ELOOP:
    case EINVAL:
        return invalid(call, "fd is of a kind that cannot be waited on, such as a regular file");
    case ENOSPC:
        sys::log(THRMGR_LOG_ERROR, "%s: fs.epoll.max_user_watches is reached", call);
        return ENOMEM;
    default:
        return result_of_new_source(call, result);
    }
}

} // namespace

int thrmgr_watch_create(thrmgr_strand_t *strand, int fd, unsigned events, thrmgr_watch_fn fn,
                        void *arg, thrmgr_watch_t **watch) {
    if (watch == nullptr) return invalid(__func__, "watch is NULL");
    *watch = nullptr;
    if (const int error = check_strand(__func__, strand)) return error;
    if (fn == nullptr) return invalid(__func__, "fn is NULL");
    if (const int error = check_events(__func__, events)) return error;
    return result_of_watching(
        __func__, fd < 0 ? EBADF : Watch::create(unwrap(strand), fd, events, fn, arg, *watch));
}

int thrmgr_watch_set(thrmgr_watch_t *watch, unsigned events) {
    if (watch == nullptr) return invalid(__func__, "watch is NULL");
    if (const int error = check_events(__func__, events)) return error;
    if (unwrap(watch).is_stale()) return ESTALE;
    return result_of_watching(__func__, unwrap(watch).set(events));
}

int thrmgr_watch_destroy(thrmgr_watch_t *watch) {
    return watch != nullptr ? unwrap(watch).destroy() : 0;
}
