// Reports jobs that run too long. It has a thread of its own, so it works when every worker is
// stuck, and it reads only what workers publish for statistics, so jobs pay nothing for it.
#pragma once

#include <thrmgr/stats.h>

#include "workers/engine.hpp"

namespace thrmgr {

class Watchdog {
public:
    explicit Watchdog(Engine &pool) : pool_(pool) {}

    // Replaces the monitor. Returns 0, ENOMEM or kNoThread, which leave the old one in place.
    int start(Nanos limit, thrmgr_watchdog_fn report, void *arg);

    // With `wait`, a report under way on another thread has returned when this does.
    void stop(bool wait) { retire(monitor_.exchange(nullptr, std::memory_order_acq_rel), wait); }

    // Forgets a monitor whose thread a fork left behind.
    void abandon_after_fork();

private:
    class Monitor;
    static void retire(Monitor *monitor, bool wait);

    Engine &pool_;
    // Each exchange acquires the monitor that an earlier one released, and so owns it.
    Atomic<Monitor *> monitor_{nullptr};
};

} // namespace thrmgr
