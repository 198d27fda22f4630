// Polls for I/O events and delivers them to their watches.
//
// By default the events thread polls. While descriptors become ready in quick succession, a worker
// that has run out of work polls instead, which saves a context switch per event. The events thread
// then parks for short periods, and takes over when a worker finds nothing or none has polled for a
// whole period.
//
// Only speed depends on that hand-over: a short park ends by the clock, any number of threads may
// poll at once, and the events thread runs the pending probes before it blocks in the poller.
//
// With no watches the thread parks on a futex, so timers alone depend on no descriptor.
#pragma once

#include "events/probes.hpp"
#include "events/watch_table.hpp"
#include "sys/futex_flags.hpp"
#include "sys/poller.hpp"
#include "workers/arrivals.hpp"

namespace thrmgr {

class IoDriver {
public:
    // ---- The events thread

    // Whether a worker has polled since the last call, so that the thread may park briefly.
    bool take_worker_polled() { return worker_polled_.exchange(false, std::memory_order_relaxed); }
    void park_briefly(Nanos deadline);
    // With no watches, parks until the deadline or an interrupt, and returns true.
    bool park_if_no_watches(Nanos deadline);
    // Returns after some events, a worker's poll or the deadline. True if the deadline has passed.
    bool wait_for_events(bool cancellable);

    // ---- Other threads

    // Brings the deadline forward. A parked thread is woken, since it does not see the timerfd.
    void interrupt_at(Nanos time);
    // Call it after adding a watch to the table.
    void announce_watch();
    // For one worker at a time.
    void poll_as_worker(const Arrivals &until);

    sys::Poller poller;
    WatchTable watches;
    Probes probes;

private:
    struct PollResult {
        int events = 0; // of descriptors
        bool is_deadline_due = false;
    };

    enum class Blocking { no, cancellably, uncancellably };
    PollResult poll_once(Blocking blocking);
    template <typename Done>
    PollResult busy_poll(Done done);
    void account(PollResult result, Nanos spent);
    [[nodiscard]] bool may_busy_poll() const { return busy_poll_budget_.load(std::memory_order_relaxed) > 0; }

    sys::FutexFlags wakeup_; // unparks the events thread

    // Set before the thread looks for watches, and read after one is entered.
    Atomic<bool> is_parked_{false};

    // Hints.
    Atomic<Nanos> busy_poll_budget_{0};   // for how long a thread may poll rather than sleep
    Atomic<bool> worker_polled_{false}; // since the latest short park began
};

} // namespace thrmgr
