#include "pool/pace.hpp"

namespace thrmgr {

namespace {
constexpr int kWindowJobs = 64;
// About what it costs when two workers pass the head of the queue to and fro.
constexpr sys::Nanos kShortJob = 250;
// A worker that runs dry this often is keeping up alone, and pays several cache misses for each
// job. Judged by the limit above, jobs that come one by one would never count as short.
constexpr int kManyPauses = kWindowJobs / 4;
constexpr sys::Nanos kShortColdJob = 2'000;
// Allows for a wake-up per job, which is what the window holds until a brisk spell begins.
constexpr sys::Nanos kBriskWindow = sys::kMillisecond;
// The longest that a job waits for a further worker, when short jobs turn into long ones.
constexpr sys::Nanos kBriskSpell = 200 * sys::kMicrosecond;
} // namespace

void Pace::Meter::close_window(Pace &pace) {
    const sys::Nanos now = sys::now();
    const sys::Nanos elapsed = now - opened_;
    const sys::Nanos per_job = (elapsed - excluded_) / kWindowJobs;
    const bool short_jobs = per_job < (pauses_ >= kManyPauses ? kShortColdJob : kShortJob);
    // Producers read this line, so it is written only when it has to be.
    if (short_jobs != pace.has_short_jobs())
        pace.short_jobs_.store(short_jobs, std::memory_order_relaxed);
    if (short_jobs && elapsed < kBriskWindow && pace.brisk_until() < now + kBriskSpell * 7 / 8) {
        pace.brisk_until_.store(now + kBriskSpell, std::memory_order_relaxed);
    }
    jobs_left_ = kWindowJobs;
    opened_ = now;
    excluded_ = pauses_ = 0;
}

} // namespace thrmgr
