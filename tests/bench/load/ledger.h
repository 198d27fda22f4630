// Checks that each job runs once, at the same small cost for every contender.
//
// A thread counts its jobs and sums a hash of their ids on a cache line of its own. A lost or
// repeated job changes the count, and a loss hidden by a repeat changes the 64-bit sum. There is
// one ledger per process, and so per trial.
#pragma once

#include <atomic>

#include "pool.h"

namespace bench::ledger {

// Two lines, since processors fetch them in pairs.
struct alignas(128) Tally {
    std::atomic<uint64_t> count, sum;
};

Tally *claim_tally();

// Not linear, so that no two wrong ids add up to two right ones.
inline uint64_t hash(JobId id) {
    const uint64_t spread = id * 0x9e3779b97f4a7c15;
    return (spread ^ (spread >> 32)) * spread;
}

// The last thing that a job does.
inline void record(JobId id) {
    thread_local Tally *mine = nullptr;
    if (mine == nullptr) mine = claim_tally();
    // Only this thread writes, so no locked instruction is needed. The release pairs with the
    // acquire in await_all.
    constexpr auto relaxed = std::memory_order_relaxed;
    mine->sum.store(mine->sum.load(relaxed) + hash(id), relaxed);
    mine->count.store(mine->count.load(relaxed) + 1, std::memory_order_release);
}

// New ids, each of which must be recorded once. One thread at a time.
Jobs issue(uint64_t count);

// Polls until as many jobs have run as were issued: for the last few only.
void await_all();

// Fails the trial unless exactly the issued jobs have run.
void verify();

} // namespace bench::ledger
