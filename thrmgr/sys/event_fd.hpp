// An eventfd: readable from a signal until the next clear. No call blocks or is a
// cancellation point. If the host closes it, signals are lost until it is opened again.
#pragma once

#include <atomic>

#include "sys/descriptor.hpp"

namespace thrmgr::sys {

class EventFd {
public:
    EventFd() = default;
    ~EventFd() { close(); }
    EventFd(const EventFd &) = delete;
    EventFd &operator=(const EventFd &) = delete;

    // One thread at a time may open, signal or clear. Opening does nothing if it is open, and
    // returns 0 or eventfd's error.
    int open();
    // Each signal is a new edge for epoll, even if the descriptor is readable already.
    void signal();
    void clear();

    [[nodiscard]] int fd() const { return fd_.get(); }

    // These log, once, that the host has closed the descriptor. Call them with no lock held.
    void report_loss();
    void close();

private:
    int checked_fd();

    Descriptor fd_;
    std::atomic<bool> loss_to_report_{false};
};

} // namespace thrmgr::sys
