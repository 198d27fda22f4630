// The units of work that a pool queues.
#pragma once

#include <thrmgr/pool.h>

#include <array>
#include <span>

#include "sys/list.hpp"
#include "sys/lock.hpp"
#include "sys/memory.hpp"

namespace thrmgr {

using sys::Atomic;
using sys::Guard;
using sys::Nanos;

class Group;
class Pool;
class Stash;

// A place in a lane. Tickets only rise, and 0 is none.
using Ticket = std::uint64_t;

template <typename T>
using PerLane = std::array<T, 2>;
constexpr PerLane<thrmgr_lane_t> kLanes{THRMGR_SINGLE, THRMGR_BULK};

// The part of a group that is in one pool. It holds a reference to that pool. Once the pool is
// gone, the group may use the share for another; see Group::Walk.
struct Share : sys::Allocated {
    [[nodiscard]] Pool &pool() const { return *bound_to.load(std::memory_order_relaxed); }

    Group *group = nullptr;
    Atomic<Pool *> bound_to{nullptr};
    Share *next = nullptr;
    Stash *home = nullptr; // the only stash that may hold its jobs: that of the worker that made it

    // Workers read the fields above for each job, and producers write those below.
    std::array<char, sys::kCacheLine> gap; // NOLINT(cppcoreguidelines-pro-type-member-init)

    // Guarded by the queue's tail lock.
    sys::Counter added;
    // It may be true with nobody waiting, which costs one idle wake. It becomes true only while
    // every stash is closed, so the home stash may read it.
    Atomic<bool> helper_waits{false};
    PerLane<Ticket> newest{}; // the group's chains through each lane; see Lane

    // Workers write those below.
    std::array<char, sys::kCacheLine> second_gap; // NOLINT(cppcoreguidelines-pro-type-member-init)

    // Guarded by the queue's head lock.
    PerLane<Ticket> oldest{};
    sys::Counter followed_in_queue; // see Group

    // Guarded by the home stash's lock.
    sys::Counter stashed;
    sys::Counter followed_in_stash;
};

// As much of a job as its worker needs to run it.
struct Call {
    thrmgr_fn run;
    void *arg;
    const char *name;
    Nanos queued_at;
};

// An accepted job. It fills one cache line, so neighbours in a lane never share one.
struct Job {
    thrmgr_fn run; // null in a lane: the job was taken out of turn
    void *arg;
    thrmgr_fn drop;
    const char *name;
    Share *share;
    Nanos queued_at;
    Atomic<bool> *still_queued; // if set, becomes false when the job leaves its lane
    Ticket link : 62;           // the next job along its group's chain
    Ticket links_forward : 1;
    Ticket classic : 1;

    [[nodiscard]] Group *group() const { return share != nullptr ? share->group : nullptr; }
    [[nodiscard]] Call call() const { return {run, arg, name, queued_at}; }
};
static_assert(sizeof(Job) <= sys::kCacheLine);

// Jobs on their way in, all for one lane and one group. Accepted ones leave the front of the span.
struct Submission {
    std::span<const thrmgr_job_t> jobs;
    bool classic = false;
    Share *share = nullptr;

    [[nodiscard]] thrmgr_lane_t lane() const { return jobs.front().lane; }
};

inline Job make_job(const thrmgr_job_t &source, const Submission &submission, Nanos now,
                    Atomic<bool> *still_queued = nullptr) {
    return {source.run, source.arg,   source.drop, source.name, submission.share,
            now,        still_queued, 0,           0,           submission.classic};
}

// Work that brings its own memory and its own bound, such as a strand. It takes its turn in the
// single lane, but a full pool does not keep it out, and discarding does not drop it.
class Task {
public:
    // Returns true to go to the back of the queue and run again. After false, the pool does not
    // touch the task until it is scheduled anew.
    virtual bool run() = 0;

    // The queue's, while the task is in it.
    sys::Links<Task> links;
    Ticket ticket = 0;

protected:
    ~Task() = default;
};

} // namespace thrmgr
