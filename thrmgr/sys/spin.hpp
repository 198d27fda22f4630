// The one way to wait for something that may come sooner than a sleep and a wake-up would take.
#pragma once

#include "sys/lock.hpp"

namespace thrmgr::sys {

// Each kind of wait on each thread has its own, which learns whether spinning pays there: after a
// spin in vain it skips the next 1, 3, 7 and up to 63 spins. It starts zeroed.
class Spinner {
public:
    // About the cost of a sleep and a wake-up, so spinning wastes no more than sleeping would.
    static constexpr Nanos kSpinTime = 20 * kMicrosecond;

    // False if the caller should sleep. Each look may take a cache line from the awaited thread,
    // so the caller says how far apart they are.
    template <typename Done>
    [[nodiscard]] bool until(int pauses_per_look, Done done) {
        if (skips_left_ != 0) {
            --skips_left_;
            return false;
        }
        Nanos end = 0;
        for (int pauses = 0; !done(); pauses += pauses_per_look) {
            if (pauses < kPausesBeforeYield) {
                relax(pauses_per_look);
            } else if (!yield_until(end)) {
                return false;
            }
        }
        skips_ = 0;
        return true;
    }

private:
    // About a microsecond. After that, the awaited thread may be waiting for this very CPU.
    static constexpr int kPausesBeforeYield = 64;

    // False, and the spin has failed, at `end`, which the first call sets.
    bool yield_until(Nanos &end);

    int skips_;
    int skips_left_;
};

} // namespace thrmgr::sys
