// Waiting for what comes sooner than a sleep and a wake-up would take.
#pragma once

#include <cerrno>

#include "sys/lock.hpp"

namespace thrmgr::sys {

struct Spin {
    int pauses_per_look;    // a look slows the thread that is awaited
    int looks_before_yield; // that thread may be waiting for this very CPU
    Nanos time;             // not a count, since a yield may last a whole time slice

    // False if the time runs out first.
    template <typename Done>
    [[nodiscard]] bool until(Done done) const {
        const Nanos end = now() + time;
        for (int looks = 0; looks < looks_before_yield || now() < end; ++looks) {
            looks < looks_before_yield ? relax(pauses_per_look) : yield();
            if (done()) return true;
        }
        return false;
    }

    // Repeats an attempt for as long as it answers EAGAIN.
    template <typename Attempt>
    [[nodiscard]] int retry(Attempt attempt) const {
        int result = EAGAIN;
        return until([&] { return (result = attempt()) != EAGAIN; }) ? result : EAGAIN;
    }
};

} // namespace thrmgr::sys
