// A queue of nodes that takes turns with a pool's lanes: a strand, a scheduler's requests, or the
// jobs that have been forked into a group. It is policy and storage, and owns no thread or lock.
#pragma once

#include "job/job.hpp"
#include "queue/capacity.hpp"

namespace thrmgr {

// All of it is guarded by its pool's head lock. While a strand or a scheduler has work queued or
// running, the pool holds a reference to it.
class JobQueue : public sys::RefCounted, public QueueIdentity {
public:
    enum class Kind : std::uint8_t {
        forks,    // its jobs are their group's affair once they have started
        requests, // any number run at once, in turn with the single lane
        strand,   // one runs at a time, in turn with both lanes together
    };

    explicit JobQueue(Kind what) : kind(what) {}
    ~JobQueue() override = default;

    // ---- Storage. By default it is first in, first out.

    virtual void store(Node &node) { nodes.push_back(node); }
    virtual void unstore(Node &node) { nodes.remove(node); }
    // The next to start, or null.
    [[nodiscard]] virtual Node *front() const { return nodes.front(); }

    // ---- Policy

    // What bounds its events, if it has any.
    virtual Capacity *capacity() { return nullptr; }
    // How many of its nodes may start in one turn.
    [[nodiscard]] virtual int quantum() const { return 1; }

    // Called under the head lock when a node has run, or has been taken out and never will. True if
    // follow_up is to be called.
    virtual bool on_end(Node & /*node*/, bool /*has_run*/, Wakeups & /*wakeups*/) { return false; }
    // Called with no lock held. After a node that has run, it counts as part of that node's work.
    virtual void follow_up() {}

    [[nodiscard]] bool is_idle() const { return size == 0 && running_count == 0; }

    NodeList nodes;
    std::uint32_t size = 0;
    std::uint32_t running_count = 0;
    const Kind kind;
    bool is_closed = false; // written under both locks; it takes only handlers
    // Purges that are looking through the queue, during which nothing starts; and those whose drops
    // have yet to return, for which the handlers wait, since they may free what a drop needs.
    std::uint16_t cursors = 0;
    std::uint16_t purges = 0;

    // The dispatcher's.
    std::uint8_t lane = THRMGR_SINGLE; // with which it takes turns
    std::uint32_t startable = 0;       // its part of Dispatcher::startable; it has a turn if not 0
    int quantum_left = 0;
    sys::Links<JobQueue> links;
};

} // namespace thrmgr
