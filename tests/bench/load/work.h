// What a job spends its time on.
#pragma once

#include <cstdint>

#include "pool.h"

namespace bench {

// Computing is a fixed number of steps rather than a spin on the clock, which would count time
// spent preempted as work done.
struct Work {
    uint64_t steps = 0;
    int64_t sleep_ns = 0;
    bool mixed = false;  // of 1,000 jobs: 1 takes 1,000 times `steps`, 9 take 100, 90 take 1
    uint64_t one_in = 1; // only one job in so many does the work; the rest are empty

    [[nodiscard]] bool empty() const { return steps == 0 && sleep_ns == 0; }
    void perform(JobId id) const;
};

// Calibrated once per process. Call it while building a row, so that all trials share the figure.
Work computing(int64_t duration_ns);

} // namespace bench
