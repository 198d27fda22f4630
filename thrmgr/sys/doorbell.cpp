#include "sys/doorbell.hpp"

#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "sys/primitives.hpp"

namespace thrmgr::sys {

int Doorbell::open() {
    fd_ = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return fd_ >= 0 ? 0 : errno;
}

void Doorbell::close() {
    const NoCancel no_cancel;
    if (fd_ >= 0) ::close(std::exchange(fd_, -1));
}

// The write fails only if the count is at its limit, and the read only if it is 0. Either way the
// descriptor is as the caller wants it.
void Doorbell::ring() const {
    const NoCancel no_cancel;
    eventfd_write(fd_, 1);
}

void Doorbell::clear() const {
    const NoCancel no_cancel;
    eventfd_t rings = 0;
    eventfd_read(fd_, &rings);
}

} // namespace thrmgr::sys
