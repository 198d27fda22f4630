// How long one worker's jobs waited and ran. Only that worker writes, so counting takes no lock.
//
// Every job is counted, on the coarse clock: a duration is off by up to one tick either way, and
// the errors cancel in the sum.
#pragma once

#include <array>

#include "sys/lock.hpp"

namespace thrmgr {

// The upper bounds of the buckets. One more bucket takes the rest.
constexpr std::array<int, 14> kBucketBoundsMs{5,     10,    25,    50,     100,    250,    500,
                                              1'000, 2'500, 5'000, 10'000, 30'000, 60'000, 300'000};

struct Distribution {
    std::array<std::uint64_t, kBucketBoundsMs.size() + 1> counts{};
    std::uint64_t sum_us = 0;
};

class Histogram {
public:
    void record(sys::Nanos duration) {
        std::size_t bucket = 0;
        if (duration > 0) [[unlikely]] {
            while (bucket < kBucketBoundsMs.size() &&
                   duration > kBucketBoundsMs[bucket] * sys::kMillisecond)
                ++bucket;
            sum_us_.add(static_cast<std::uint64_t>(duration / sys::kMicrosecond));
        }
        counts_[bucket].add(1);
    }

    void add_to(Distribution &total) const {
        for (std::size_t bucket = 0; bucket < counts_.size(); ++bucket)
            total.counts[bucket] += counts_[bucket].read();
        total.sum_us += sum_us_.read();
    }

private:
    std::array<sys::Counter, kBucketBoundsMs.size() + 1> counts_;
    sys::Counter sum_us_;
};

struct Distributions {
    Distribution queue_wait;
    Distribution run_time;
};

struct Timings {
    void add_to(Distributions &total) const {
        queue_wait.add_to(total.queue_wait);
        run_time.add_to(total.run_time);
    }

    Histogram queue_wait;
    Histogram run_time;
};

} // namespace thrmgr
