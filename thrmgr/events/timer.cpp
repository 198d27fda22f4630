#include "events/timer.hpp"

#include <cerrno>

namespace thrmgr {

namespace {

Nanos time_after(int delay_ms) {
    return delay_ms < 0 ? sys::kNever : sys::now() + delay_ms * sys::kMillisecond;
}

} // namespace

int Timer::create(Strand &strand, int delay_ms, int period_ms, thrmgr_fn run, void *arg,
                  thrmgr_timer_t *&created) {
    const Nanos due = time_after(delay_ms);
    auto *timer =
        new Timer(strand, Node::Kind::callback, run, arg, due, period_ms * sys::kMillisecond);
    if (timer == nullptr) return ENOMEM;
    created = reinterpret_cast<thrmgr_timer_t *>(timer);
    const int error = timer->attach(due);
    if (error != 0) created = nullptr;
    return error;
}

int Timer::set(int delay_ms, int period_ms) {
    if (is_stale()) return ESTALE;
    const Nanos due = time_after(delay_ms);
    TimerQueue::Locked timers(reactor_->timers);
    if (has_ended) return ESHUTDOWN;
    due_ = due;
    period_ = period_ms * sys::kMillisecond;
    timers.schedule(*this, due);
    return 0;
}

void Timer::make_due(int period_ms) {
    const Nanos now = sys::now();
    TimerQueue::Locked timers(reactor_->timers);
    due_ = now;
    period_ = period_ms * sys::kMillisecond;
    timers.schedule(*this, sys::kNever);
}

// The next period is scheduled only here, so a strand that is stuck costs the events thread
// nothing. The clock is read under the lock, and so is not behind a time that make_due has stored.
bool Timer::expire() {
    TimerQueue::Locked timers(reactor_->timers);
    const Nanos now = sys::now();
    if (has_ended || due_ > now) return false;
    due_ = period_ == 0 ? sys::kNever : due_ + ((now - due_) / period_ + 1) * period_;
    timers.schedule(*this, due_);
    return true;
}

void Timer::dispatch() {
    if (expire()) run_(arg_);
}

} // namespace thrmgr
