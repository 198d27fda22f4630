#include "sys/lock.hpp"

namespace thrmgr::sys {

namespace {
// The pauses double each round, to about 3 us in all: far longer than a running holder needs.
constexpr int kSpinRounds = 7;
constexpr int kYieldRounds = 8;
constexpr Nanos kSleep = 50 * kMicrosecond;
} // namespace

void SpinLock::contend() {
    int round = 0;
    do {
        if (round < kSpinRounds) {
            relax(1 << round++);
        } else if (round < kSpinRounds + kYieldRounds) {
            yield();
            ++round;
        } else {
            sleep_for(kSleep);
        }
    } while (held_.load(std::memory_order_relaxed) || !try_lock());
}

} // namespace thrmgr::sys
