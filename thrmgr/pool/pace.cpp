#include "pool/pace.hpp"

namespace thrmgr {

namespace {
constexpr int kWindowJobs = 64;
// About what it costs when two workers pass the head of the queue to and fro.
constexpr sys::Nanos kShortJob = 250;
// A worker that mostly sleeps runs each job on cold caches. Judged by the limit above, a tiny queue
// of short jobs would never get to spin, and so never warm up.
constexpr sys::Nanos kShortColdJob = 2'000;
// The longest that a job waits for a further worker, when short jobs turn into long ones.
constexpr sys::Nanos kBriskSpell = 200 * sys::kMicrosecond;
} // namespace

void Pace::Meter::close_window(Pace &pace) {
    const sys::Nanos now = sys::now();
    const sys::Nanos elapsed = now - opened_;
    const sys::Nanos per_job = (elapsed - excluded_) / kWindowJobs;
    const bool short_jobs = per_job < (excluded_ > elapsed / 2 ? kShortColdJob : kShortJob);
    // Producers read this line, so it is written only when it has to be.
    if (short_jobs != pace.has_short_jobs())
        pace.short_jobs_.store(short_jobs, std::memory_order_relaxed);
    if (per_job < kShortJob && elapsed < kBriskSpell &&
        pace.brisk_until() < now + kBriskSpell * 7 / 8) {
        pace.brisk_until_.store(now + kBriskSpell, std::memory_order_relaxed);
    }
    jobs_left_ = kWindowJobs;
    opened_ = now;
    excluded_ = 0;
}

} // namespace thrmgr
