// As much of a pool, a group and a queue as the thread that runs their job has to know: whether the
// job is cancelled, and who is held up while the thread sleeps.
#pragma once

#include "sys/ref.hpp"

namespace thrmgr {

using sys::Atomic;
using sys::Nanos;

struct Dependency;

// Something that threads hold and others wait for. Only WaitGraph uses the fields, under its mutex.
struct Resource {
    int asleep = 0; // holds of threads that sleep in the graph

    // These belong to one search, and mean nothing unless `asleep` is set.
    int stuck = 0;     // holds of threads that have not been shown to be live
    int threshold = 0; // with fewer stuck than this, some dependent may be live
    Dependency *dependents = nullptr;
};

struct PoolResources {
    Resource workers;   // each worker holds one
    Resource running;   // each job, event and callback that is running
    Resource awaited;   // each of those that a drain waits for
    Resource slots;     // each running job that counts toward queue_max
    Resource drops;     // each drop that is running or due on the thread
    Resource exclusive; // the thread that has requested or holds exclusive mode
};

// Workers of a pool, and the slots that their running jobs hold.
struct Load {
    int workers = 0;
    int slots = 0;
};

// References keep the memory, not the threads: after destroy, a pool only refuses.
class PoolIdentity : public sys::RefCounted {
public:
    // Destroyed, and no producer is left in it.
    [[nodiscard]] virtual bool is_gone() const = 0;

    // Changes how much of the pool can free no slot for now. See Stall.
    virtual void add_stalled(Load change) = 0;

    // Set with release once a discard has taken the queued jobs out.
    Atomic<bool> cancelled{false};
    PoolResources resources;
};

struct GroupIdentity {
    // Set with release once a terminate has taken the queued jobs out.
    Atomic<bool> cancelled{false};
    Resource jobs; // each that is running, or is due to be dropped on the thread
};

struct QueueIdentity {
    Resource running;
};

// Ties a job to its group and its pool.
struct Membership {
    GroupIdentity *group = nullptr;
    Atomic<PoolIdentity *> pool{nullptr};
};

} // namespace thrmgr
