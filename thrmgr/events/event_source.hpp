// A watch, a timer or a regular job, as its strand and the events thread see it.
#pragma once

#include "events/timer_wheel.hpp"
#include "sys/ref.hpp"

namespace thrmgr {

// Its owner has a reference at least until it has ended.
class EventSource : public sys::RefCounted, public TimerWheel::Entry {
public:
    // Queues its callback on its strand.
    virtual void post() = 0;
    // No callback starts afterwards. Several threads may call it, even at once.
    virtual void end() = 0;

    // Guarded by its strand's lock.
    sys::Links<EventSource> strand_links;
    bool is_in_strands_list = false;

    bool has_ended = false; // guarded by the timer queue's lock
};

} // namespace thrmgr
