#include "sys/unwind.hpp"

#include <pthread.h>

#include <exception>

// glibc's first form of pthread_cleanup_push, which it exports but no longer declares. Unlike the
// macro, its handler runs for pthread_exit and cancellation, and not for a C++ exception.
extern "C" {
void _pthread_cleanup_push(_pthread_cleanup_buffer *, void (*)(void *), void *) noexcept;
void _pthread_cleanup_pop(_pthread_cleanup_buffer *, int execute) noexcept;
}

namespace thrmgr::sys {

namespace {

// glibc runs the handler once the unwinding has passed the buffer's address. So the buffer needs a
// frame of its own, on the real stack.
[[gnu::noinline, gnu::no_sanitize_address]] void call(void (*callback)(void *, int), void *arg,
                                                      int status, bool &may_go_on) {
    _pthread_cleanup_buffer buffer{};
    _pthread_cleanup_push(
        &buffer, [](void *flag) { *static_cast<bool *>(flag) = true; }, &may_go_on);
    callback(arg, status);
    _pthread_cleanup_pop(&buffer, 1);
}

} // namespace

// A catch would tell the two apart as well, but uses the C++ runtime's thread-local storage.
void call_terminating_on_exception(void (*callback)(void *, int), void *arg, int status) {
    struct Guard {
        bool may_go_on = false;
        ~Guard() {
            if (!may_go_on) std::terminate();
        }
    } guard;
    call(callback, arg, status, guard.may_go_on);
}

} // namespace thrmgr::sys
