#include "events/timer_queue.hpp"

#include <algorithm>

namespace thrmgr {

namespace {

// A deadline that is this late may have lost its timerfd, which setting it again finds out.
constexpr Nanos kOverdue = 20 * sys::kMillisecond;
// Descriptors get a turn after this many steps of the wheel.
constexpr int kStepsPerTurn = 256;

} // namespace

void TimerQueue::Locked::schedule(EventSource &source, Nanos time) {
    if (time == sys::kNever || source.has_ended) return queue_.wheel_.remove(source);
    queue_.wheel_.set(source, time);
    wake_by(time);
}

void TimerQueue::Locked::wake_by(Nanos time) {
    const Nanos deadline = queue_.io_.deadline();
    if (time >= deadline && deadline > sys::coarse_now() - kOverdue) return;
    queue_.io_.store_deadline(std::min(time, deadline));
    waking_ = sys::Ref<Pool>(queue_.pool_);
}

bool TimerQueue::end(EventSource &source) {
    const Guard guard(lock);
    wheel_.remove(source);
    return !std::exchange(source.has_ended, true);
}

// A source in the wheel has not ended, so its owner still has a reference.
void TimerQueue::post_due() {
    const Nanos now = sys::now();
    for (int steps = 0;; ++steps) {
        sys::Ref<EventSource> due;
        {
            const Guard guard(lock);
            const Nanos next = wheel_.earliest();
            if (next > now || steps == kStepsPerTurn) {
                io_.store_deadline(next);
                break;
            }
            if (TimerWheel::Entry *entry = wheel_.advance())
                due = sys::Ref<EventSource>(static_cast<EventSource &>(*entry));
        }
        if (due) due->post();
    }
    io_.arm_deadline();
}

} // namespace thrmgr
