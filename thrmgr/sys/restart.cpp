#include "sys/restart.hpp"

#include <pthread.h>

#include "sys/thread.hpp"

namespace thrmgr::sys {

namespace {

struct Call {
    RestartableBody body;
    void *arg;
    bool has_returned = false;
};

void *attempt(void *pending) {
    auto &call = *static_cast<Call *>(pending);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
    call.body(call.arg, true);
    call.has_returned = true;
    return nullptr;
}

void restart(void *pending) {
    auto &call = *static_cast<Call *>(pending);
    while (!call.has_returned) {
        Thread successor;
        if (successor.start(attempt, pending, 0) != 0) return call.body(call.arg, false);
        successor.join();
    }
}

} // namespace

void run_with_restarts(RestartableBody body, void *arg) {
    Call call{body, arg};
    pthread_cleanup_push(restart, &call);
    attempt(&call);
    pthread_cleanup_pop(0);
}

} // namespace thrmgr::sys
