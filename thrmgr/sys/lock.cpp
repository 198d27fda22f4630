#include "sys/lock.hpp"

namespace thrmgr::sys {

namespace {
// The pauses double each round, to about 3 us in all: far longer than a running holder needs.
constexpr int kSpinRounds = 7;
constexpr Nanos kLongestSleep = 200 * kMicrosecond;
} // namespace

// An unlock wakes one sleeper and clears the flag, so that one sets it again for the others.
void SpinLock::contend() {
    for (;;) {
        for (int round = 0; round < kSpinRounds; ++round) {
            relax(1 << round);
            if (!is_held() && try_lock()) return;
        }
        has_sleeper_.store(true, std::memory_order_relaxed);
        futex_wait(held_, 1, now() + kLongestSleep);
        has_sleeper_.store(true, std::memory_order_relaxed);
    }
}

void SpinLock::unlock_and_wake() {
    const void *key = &held_;
    has_sleeper_.store(false, std::memory_order_relaxed);
    release();
    futex_wake_one(key);
}

} // namespace thrmgr::sys
