// What a pool's watches, timers and regular jobs share, as the pool sees it.
//
// Locks are taken in this order: a descriptor's or the thread's mutex; the I/O driver's; the
// poller's. The timer queue's is never held with another.
#pragma once

#include "events/events_thread.hpp"

namespace thrmgr {

class Reactor final : public Service {
public:
    // Made on first use, and freed with the pool. Null if there is no memory.
    static Reactor *of(Pool &pool);

    IoDriver io;
    TimerQueue timers;
    EventsThread thread;

private:
    explicit Reactor(Pool &pool) : timers(pool, io), thread(pool, io, timers) {}
    ~Reactor() override = default;

    void dismiss() override;
    void abandon_after_fork() override;
    void poll(const Arrivals &until) override;

    Reactor *left_behind_ = nullptr;
};

} // namespace thrmgr
