// Reports jobs that run too long. It has a thread of its own, so it works when every worker is
// stuck, and it reads only what workers publish for statistics, so jobs pay nothing for it.
#pragma once

#include <thrmgr/stats.h>

#include "workers/engine.hpp"

namespace thrmgr {

class Watchdog {
public:
    explicit Watchdog(Engine &pool) : pool_(pool) {}

    // Replaces the watch. Returns 0, ENOMEM or kNoThread, which leave the old one in place.
    int start(Nanos limit, thrmgr_watchdog_fn report, void *arg);

    // With `wait`, a report under way on another thread has returned when this does.
    void stop(bool wait) { retire(watch_.exchange(nullptr, std::memory_order_acq_rel), wait); }

    // Forgets a watch whose thread a fork left behind.
    void abandon_after_fork();

private:
    class Watch;
    static void retire(Watch *watch, bool wait);

    Engine &pool_;
    // Each exchange acquires the watch that an earlier one released, and so owns it.
    Atomic<Watch *> watch_{nullptr};
};

} // namespace thrmgr
