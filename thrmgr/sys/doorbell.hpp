// A descriptor that is readable from a ring until the next clear. No call blocks or is a
// cancellation point.
#pragma once

namespace thrmgr::sys {

class Doorbell {
public:
    Doorbell() = default;
    ~Doorbell() { close(); }
    Doorbell(const Doorbell &) = delete;
    Doorbell &operator=(const Doorbell &) = delete;

    // Returns 0 or eventfd's error.
    int open();
    void close();

    [[nodiscard]] int fd() const { return fd_; }

    // Each ring is a new edge for epoll, even if the descriptor is readable already.
    void ring() const;
    void clear() const;

private:
    int fd_ = -1;
};

} // namespace thrmgr::sys
