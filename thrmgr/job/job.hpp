// A piece of work: as it waits in a queue, and as a thread holds it while it runs.
#pragma once

#include <thrmgr/pool.h>

#include <array>

#include "job/identity.hpp"
#include "sys/list.hpp"
#include "sys/lock.hpp"

namespace thrmgr {

using sys::Guard;

template <typename T>
using PerLane = std::array<T, 2>;
constexpr PerLane<thrmgr_lane_t> kLanes{THRMGR_SINGLE, THRMGR_BULK};

struct Job {
    thrmgr_fn run;
    void *arg;
    thrmgr_fn drop;
    const char *name;
    Membership *membership; // null without a group
    Nanos queued_at;        // on the coarse clock

    [[nodiscard]] GroupIdentity *group() const {
        return membership != nullptr ? membership->group : nullptr;
    }
};

// A job with memory of its own, so that moving it into or out of a queue cannot fail.
struct Node : sys::Allocated {
    // What bounds it, and who waits for it.
    enum class Kind : std::uint8_t {
        job,      // holds a slot of the pool, and counts in the statistics
        event,    // holds a slot of its queue until it starts
        callback, // of a watch or a timer; a drain waits for it only if it came before the drain
        round,    // a callback that no drain waits for
        handler,  // is never refused or dropped, and runs once
        cursor,   // is no work: it marks how far a purge has come
    };

    Node(Kind what, const Job &work) : job(work), kind(what) {}
    Node(const Node &) = delete;
    Node &operator=(const Node &) = delete;
    virtual ~Node() = default;

    // Called with no lock held, once for each time that a strand or a group has accepted the node,
    // after it has run or been taken out. A scheduler keeps its nodes.
    virtual void dispose() { delete this; }

    [[nodiscard]] bool is_callback() const { return kind == Kind::callback || kind == Kind::round; }

    Job job;
    sys::Links<Node> links;
    const Kind kind;
    std::uint8_t lane = THRMGR_SINGLE;
    // Set with release, to make thrmgr_cancelled true in this node alone.
    Atomic<bool> cancelled{false};

    // Guarded by the pool's head lock. A callback may be queued again while it runs.
    bool queued = false;
    bool running = false;
    bool awaited = false; // by a drain
    bool retired = false; // it is never queued again
};

using NodeList = sys::List<Node>;

// It follows only the forward links, which are whole even in the child of a fork.
inline void dispose_all(NodeList &nodes) {
    for (Node *next = std::exchange(nodes, {}).front(); next != nullptr;)
        std::exchange(next, next->links.next)->dispose();
}

// What a thread has taken from a pool and has yet to complete.
struct RunningJob {
    void begin(const Job &job) {
        run = job.run;
        arg = job.arg;
        name = job.name;
        queued_at = job.queued_at;
        group = job.group();
    }

    thrmgr_fn run = nullptr; // null for none
    void *arg = nullptr;
    const char *name = nullptr;
    Nanos queued_at = 0;
    GroupIdentity *group = nullptr; // null once a classic job has reported, as it may then be gone
    QueueIdentity *queue = nullptr; // set for the work of a strand or a scheduler
    Node *node = nullptr;
    Nanos duration = 0; // on the coarse clock, once it has run

    bool is_job = true;     // as opposed to an event, a callback or a handler
    bool holds_slot = true; // false too for a job that its submitter runs because the pool is full
    bool awaited = true;    // by a drain
    bool outermost = true;  // no other work of the pool is below it on the stack
    bool has_successor = false; // it has queued a job beyond the bound
};

} // namespace thrmgr
