// What a pool's watches and timers share: its events thread. The pool frees it.
#pragma once

#include "workers/arrivals.hpp"

namespace thrmgr {

class Service : public sys::Allocated {
public:
    virtual ~Service() = default;

    // The pool is destroyed. No lock is held.
    virtual void dismiss() = 0;
    // The pool forgets it afterwards.
    virtual void abandon_after_fork() = 0;
    // Lets a worker that has run out of work poll the descriptors itself, for a moment.
    virtual void poll(const Arrivals &until) = 0;
};

} // namespace thrmgr
