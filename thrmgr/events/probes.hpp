// Descriptors whose callbacks may have left something unread, gathered so that one system call asks
// about them all. Whoever polls next asks first.
#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "sys/lock.hpp"
#include "sys/poller.hpp"

namespace thrmgr {

class Probes {
public:
    using Requests = std::array<sys::Poller::Request, sys::Poller::kMaxRequests>;

    // False if the caller has to ask for itself.
    bool add(const sys::Poller::Request &request) {
        const sys::Guard guard(lock_);
        if (!open_ || count_ == requests_.size()) return false;
        requests_[count_++] = request;
        return true;
    }

    // Whoever opens it must close it and poll before sleeping without a time limit.
    void set_open(bool open) {
        const sys::Guard guard(lock_);
        open_ = open;
    }

    std::span<sys::Poller::Request> take(Requests &room) {
        const sys::Guard guard(lock_);
        std::copy_n(requests_.begin(), count_, room.begin());
        return std::span(room).first(std::exchange(count_, 0));
    }

private:
    sys::SpinLock lock_;
    bool open_ GUARDED_BY(lock_) = false;
    std::size_t count_ GUARDED_BY(lock_) = 0;
    Requests requests_ GUARDED_BY(lock_){};
};

} // namespace thrmgr
