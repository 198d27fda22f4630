#include "sys/event_fd.hpp"

#include <sys/eventfd.h>

#include "sys/hooks.hpp"
#include "sys/primitives.hpp"

namespace thrmgr::sys {

int EventFd::checked_fd() {
    const int fd = fd_.get();
    if (fd < 0 && !fd_.close()) loss_to_report_.store(true);
    return fd;
}

int EventFd::open() {
    return checked_fd() >= 0 ? 0 : fd_.adopt(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
}

void EventFd::close() {
    if (!fd_.close()) loss_to_report_.store(true);
    report_loss();
}

void EventFd::report_loss() {
    if (loss_to_report_.load() && loss_to_report_.exchange(false))
        log(THRMGR_LOG_ERROR, "the program has closed a scheduler's descriptor");
}

// The write fails only if the count is at its limit, and the read only if it is 0. Either way the
// descriptor is as the caller wants it.
void EventFd::signal() {
    const NoCancel no_cancel;
    if (const int fd = checked_fd(); fd >= 0) eventfd_write(fd, 1);
}

void EventFd::clear() {
    const NoCancel no_cancel;
    eventfd_t count = 0;
    if (const int fd = checked_fd(); fd >= 0) eventfd_read(fd, &count);
}

} // namespace thrmgr::sys
