// How short a pool's jobs are. Only speed depends on it, so every field may be stale or wrong.
//
// Below a few hundred nanoseconds a job costs less than handing it to a second worker, and much
// less than a wake-up. Then one worker runs them all, and producers spin rather than sleep.
#pragma once

#include "sys/lock.hpp"

namespace thrmgr {

class alignas(sys::kApart) Pace {
public:
    // The longest that a worker keeps away from a stream's producer. A pause is about as long as a
    // short job.
    static constexpr int kMostPauses = 512;

    // One worker's measurement, over a window of jobs so that the clock is read rarely.
    class Meter {
    public:
        void count_job(Pace &pace) {
            if (--jobs_left_ == 0) [[unlikely]]
                close_window(pace);
        }
        // Time that was spent on something other than jobs.
        void exclude(sys::Nanos time) {
            excluded_ += time;
            ++pauses_;
        }

    private:
        void close_window(Pace &pace);

        int jobs_left_ = 1;
        int pauses_ = 0;
        sys::Nanos opened_ = 0;
        sys::Nanos excluded_ = 0;
    };

    [[nodiscard]] bool has_short_jobs() const {
        return short_jobs_.load(std::memory_order_relaxed);
    }

    // Until this time, short jobs are coming so fast that a further worker should stay out.
    [[nodiscard]] sys::Nanos brisk_until() const {
        return brisk_until_.load(std::memory_order_relaxed);
    }

private:
    sys::Atomic<bool> short_jobs_{false};
    sys::Atomic<sys::Nanos> brisk_until_{0};
};

} // namespace thrmgr
