// A descriptor that is readable from a ring until the next clear. No call blocks or is a
// cancellation point. If the host closes it, rings are lost until it is opened again.
#pragma once

#include <atomic>

#include "sys/descriptor.hpp"

namespace thrmgr::sys {

class Doorbell {
public:
    Doorbell() = default;
    ~Doorbell() { close(); }
    Doorbell(const Doorbell &) = delete;
    Doorbell &operator=(const Doorbell &) = delete;

    // One thread at a time may open, ring or clear. Opening does nothing if it is open, and returns
    // 0 or eventfd's error.
    int open();
    // Each ring is a new edge for epoll, even if the descriptor is readable already.
    void ring();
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
