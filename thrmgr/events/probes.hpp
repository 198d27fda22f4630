// Descriptors whose callbacks may have left something unread, gathered so that one system call asks
// about them all. Whoever collects reports asks first.
#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "sys/lock.hpp"
#include "sys/poller.hpp"

namespace thrmgr {

class Probes {
public:
    using Questions = std::array<sys::Poller::Question, sys::Poller::kMostQuestions>;

    // False if the caller has to ask for itself.
    bool add(const sys::Poller::Question &question) {
        const sys::Guard guard(lock_);
        if (!open_ || count_ == questions_.size()) return false;
        questions_[count_++] = question;
        return true;
    }

    // Whoever opens it must close it and collect before sleeping without a time limit.
    void set_open(bool open) {
        const sys::Guard guard(lock_);
        open_ = open;
    }

    std::span<sys::Poller::Question> take(Questions &room) {
        const sys::Guard guard(lock_);
        std::copy_n(questions_.begin(), count_, room.begin());
        return std::span(room).first(std::exchange(count_, 0));
    }

private:
    sys::SpinLock lock_;
    bool open_ GUARDED_BY(lock_) = false;
    std::size_t count_ GUARDED_BY(lock_) = 0;
    Questions questions_ GUARDED_BY(lock_){};
};

} // namespace thrmgr
