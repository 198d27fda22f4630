#include "sys/lock.hpp"

#include "sys/parking.hpp"

namespace thrmgr::sys {

namespace {
// The pauses double each round, to about 3 us in all: far longer than a running holder needs.
constexpr int kSpinRounds = 7;
constexpr Nanos kLongestSleep = 200 * kMicrosecond;
} // namespace

void SpinLock::contend() {
    for (;;) {
        for (int round = 0; round < kSpinRounds; ++round) {
            relax(1 << round);
            if (!held_.load(std::memory_order_relaxed) && try_lock()) return;
        }
        Parking parking(this);
        has_sleeper_.store(true, std::memory_order_relaxed);
        if (try_lock()) return;
        parking.sleep_until(now() + kLongestSleep);
    }
}

void SpinLock::unlock_and_wake() {
    has_sleeper_.store(false, std::memory_order_relaxed);
    release();
    Parking::wake(this);
}

} // namespace thrmgr::sys
