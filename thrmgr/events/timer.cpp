#include "events/timer.hpp"

#include <cerrno>
#include <new>

namespace thrmgr {

int Timer::create(Strand &strand, int delay_ms, int period_ms, thrmgr_fn run, void *arg,
                  thrmgr_timer_t *&created) {
    auto *timer = new (std::nothrow) Timer(strand, run, arg);
    if (timer == nullptr) return ENOMEM;
    if (const int error = timer->attach()) return error;
    created = reinterpret_cast<thrmgr_timer_t *>(timer);
    // If the strand has been shut down meanwhile, the timer is one that was made just before.
    timer->set(delay_ms, period_ms);
    return 0;
}

int Timer::set(int delay_ms, int period_ms) {
    const Nanos due = delay_ms < 0 ? sys::kNever : sys::now() + delay_ms * sys::kMillisecond;
    const Guard guard(Reactor::alarm_lock);
    if (has_ended()) return ESHUTDOWN;
    due_ = due;
    period_ = period_ms * sys::kMillisecond;
    Reactor::set_alarm(*this, due);
    return 0;
}

void Timer::make_due(int period_ms) {
    const Nanos now = sys::now();
    const Guard guard(Reactor::alarm_lock);
    due_ = now;
    period_ = period_ms * sys::kMillisecond;
    Reactor::set_alarm(*this, sys::kNever);
}

// The next alarm is set only here, so a strand that is stuck costs the background thread nothing.
// The clock is read under the lock, and so is not behind a time that make_due has stored.
bool Timer::expire() {
    const Guard guard(Reactor::alarm_lock);
    const Nanos now = sys::now();
    if (has_ended() || due_ > now) return false;
    due_ = period_ == 0 ? sys::kNever : due_ + ((now - due_) / period_ + 1) * period_;
    Reactor::set_alarm(*this, due_);
    return true;
}

void Timer::dispatch(Frame & /*frame*/) {
    if (expire()) run_(arg_);
}

} // namespace thrmgr
