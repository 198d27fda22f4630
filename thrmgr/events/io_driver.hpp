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
#include "pool/pool.hpp"
#include "sys/futex_flags.hpp"
#include "sys/poller.hpp"

namespace thrmgr {

class IoDriver {
public:
    // Opening returns 0, ENOMEM or EMFILE.
    int open();
    void close();

    // For the events thread. It may return before the deadline.
    void run_until_deadline(bool cancellable);

    // One thread at a time may store a deadline, which makes no system call. Afterwards the events
    // thread calls arm_deadline, and any other thread calls interrupt. Those use the latest value,
    // so their order does not matter.
    void store_deadline(Nanos time) { deadline_.store(time, std::memory_order_relaxed); }
    [[nodiscard]] Nanos deadline() const { return deadline_.load(std::memory_order_relaxed); }
    void arm_deadline();
    void interrupt();

    // Logs, once, that the host has closed the poller's descriptors. Call it with no lock held.
    void report_loss();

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

    // With no watches, parks until the deadline or an interrupt, and returns true.
    bool park_if_no_watches();
    // Returns after some events, a worker's poll or the deadline. True if the timerfd has fired.
    bool wait_for_events(bool cancellable);

    enum class Blocking { no, cancellably, uncancellably };
    PollResult poll_once(Blocking blocking);
    template <typename Done>
    PollResult busy_poll(Done done);
    void account(PollResult result, Nanos spent);
    [[nodiscard]] bool may_busy_poll() const {
        return busy_poll_budget_.load(std::memory_order_relaxed) > 0;
    }

    Atomic<Nanos> deadline_{sys::kNever};
    sys::Mutex timer_fd_mutex_; // held to open, set or close the poller's timerfd
    sys::FutexFlags wakeup_;    // unparks the events thread

    // Set before the thread looks for watches, and read after one is entered.
    Atomic<bool> is_parked_{false};

    // Hints.
    Atomic<Nanos> busy_poll_budget_{0}; // for how long a thread may poll rather than sleep
    Atomic<bool> worker_polled_{false}; // since the latest short park began
};

} // namespace thrmgr
