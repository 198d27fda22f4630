// A timer: a source whose callback runs if the timer is still due when the strand gets to it.
#pragma once

#include <thrmgr/timer.h>

#include "events/source.hpp"

namespace thrmgr {

class Timer : public Source {
public:
    // `created` is set before the first callback, and only if the result is 0.
    static int create(Strand &strand, int delay_ms, int period_ms, thrmgr_fn run, void *arg,
                      thrmgr_timer_t *&created);

    // Returns 0, ESHUTDOWN or ESTALE.
    int set(int delay_ms, int period_ms);

protected:
    Timer(Strand &strand, Node::Kind kind, thrmgr_fn run, void *arg, Nanos due = sys::kNever,
          Nanos period = 0)
        : Source(strand, kind), run_(run), arg_(arg), due_(due), period_(period) {}

    // Makes the timer due now without the events thread, for the caller to post.
    void make_due(int period_ms);

    // If the timer is due, moves it on to its next time and returns true.
    bool expire();

    const thrmgr_fn run_;
    void *const arg_;

private:
    void dispatch() override;

    // Until the end, a time other than kNever is either scheduled or posted.
    Nanos due_ GUARDED_BY(reactor_->timers.lock);
    Nanos period_ GUARDED_BY(reactor_->timers.lock);
};

} // namespace thrmgr
