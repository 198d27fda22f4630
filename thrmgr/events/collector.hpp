// Fetches the reports of descriptors and delivers them to their watches.
//
// The background thread does so by default. While descriptors are ready in quick succession, a
// worker that runs dry relieves it, which saves a switch of threads for each. The thread then naps,
// and takes over when a worker finds nothing or none has looked for a whole nap.
//
// Only speed rests on that hand-over: a nap ends by the clock, any number of threads may collect at
// once, and the thread answers the probes before it sleeps in the poller.
//
// With no watch to serve the thread rests outside the poller, so timers depend on no descriptor.
#pragma once

#include "events/probes.hpp"
#include "events/watch_table.hpp"
#include "sys/futex_flags.hpp"
#include "sys/poller.hpp"
#include "workers/arrivals.hpp"

namespace thrmgr {

class Collector {
public:
    // ---- The background thread

    // Whether a worker has looked since the last call, so that the thread may nap.
    bool take_relief() { return relieved_.exchange(false, std::memory_order_relaxed); }
    void nap(Nanos alarm);
    // If there is nothing to poll, sleeps as in a nap but for as long as it takes, and returns
    // true.
    bool rest(Nanos alarm);
    // Returns after some reports, a relief or the poller's alarm, and says whether that has rung.
    bool await_reports(bool cancellable);

    // ---- Other threads

    // Brings the poller's alarm forward. A nap does not hear that alarm, and so ends at once.
    void interrupt_at(Nanos time);
    // For after a watch has been entered.
    void announce_watch();
    // For one worker at a time.
    void relieve(const Arrivals &until);

    sys::Poller poller;
    WatchTable watches;
    Probes probes;

private:
    struct Haul {
        int reports = 0; // of descriptors
        bool has_alarm = false;
    };

    enum class Blocking { no, cancellably, uncancellably };
    Haul collect(Blocking blocking);
    template <typename Done>
    Haul look_briskly(Done done);
    void account(Haul haul, Nanos spent);
    [[nodiscard]] bool may_look() const { return look_time_.load(std::memory_order_relaxed) > 0; }

    sys::FutexFlags wakeup_; // ends a nap or a rest

    // Set before the thread looks for watches, and read after one is entered.
    Atomic<bool> resting_{false};

    // Hints.
    Atomic<Nanos> look_time_{0};   // for which a thread may look for reports, rather than sleep
    Atomic<bool> relieved_{false}; // a worker has looked since the latest nap began
};

} // namespace thrmgr
