// Marks the calling worker, for a while, as one that will free no slot of its pool: it sleeps in
// the library, or runs a job that holds none. Other workers then know not to wait for it.
#pragma once

#include <utility>

#include "job/thread_context.hpp"

namespace thrmgr {

class Stall {
public:
    Stall() : outer_(count_as({.workers = 1, .slots = own_slots()})) {}
    ~Stall() { count_as(outer_); }
    Stall(const Stall &) = delete;
    Stall &operator=(const Stall &) = delete;

private:
    static int own_slots() {
        const ThreadContext &thread = ThreadContext::self();
        return thread.employer != nullptr ? thread.holds(thread.employer->resources.slots) : 0;
    }

    // Returns what it counted as before.
    static Load count_as(Load load) {
        const ThreadContext &thread = ThreadContext::self();
        if (thread.worker == nullptr || thread.employer == nullptr) return {};
        const Load before = std::exchange(thread.worker->counted_as_stalled, load);
        const Load change{load.workers - before.workers, load.slots - before.slots};
        if (change.workers != 0 || change.slots != 0) thread.employer->add_stalled(change);
        return before;
    }

    const Load outer_;
};

} // namespace thrmgr
