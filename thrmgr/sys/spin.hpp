// Waiting for what comes sooner than a sleep and a wake-up would take.
#pragma once

#include <cerrno>

#include "sys/lock.hpp"

namespace thrmgr::sys {

// The late part of one spin, which yields, since the awaited thread may be waiting for this very
// CPU. On a busy machine a yield is as likely to go to a thread that keeps the CPU for
// milliseconds, so after some such losses yields are banned for a while. A spin then keeps its CPU.
// That pays only if the awaited thread has another, so a thread that keeps failing spins less
// often.
class LateSpin {
public:
    // False if the caller had better sleep.
    [[nodiscard]] bool step();
    void note_success() const {
        if (keeps_cpu_) per_thread<Backoff>() = {};
    }

private:
    struct Backoff {
        int length; // in spins
        int left;
    };

    bool keeps_cpu_ = false;
};

struct Spin {
    int pauses_per_look;    // a look slows the thread that is awaited
    int looks_before_yield; // that thread may be waiting for this very CPU
    Nanos time;             // not a count, since a yield may last a whole time slice

    // False if the time runs out first, or spinning does not pay.
    template <typename Done>
    [[nodiscard]] bool until(Done done) const {
        const Nanos end = now() + time;
        LateSpin late;
        for (int looks = 0; looks < looks_before_yield || now() < end; ++looks) {
            if (looks < looks_before_yield) {
                relax(pauses_per_look);
            } else if (!late.step()) {
                break;
            }
            if (!done()) continue;
            late.note_success();
            return true;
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
