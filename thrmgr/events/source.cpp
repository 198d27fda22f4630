#include "events/source.hpp"

namespace thrmgr {

namespace {

// Each try costs a failing pthread_create.
constexpr Nanos kRetryAfter = 10 * sys::kMillisecond;

} // namespace

Source::Source(Strand &strand, Node::Kind kind)
    : strand_(strand),
      callback_(*this, kind, [](void *source) { static_cast<Source *>(source)->dispatch(); }) {}

// A strand that is shut down is asked first, so that no events thread starts for a destroyed pool.
int Source::attach(Nanos due) {
    int error = strand_->is_shut_down() ? ESHUTDOWN : 0;
    if (error == 0) {
        reactor_ = Reactor::of(strand_->pool());
        error = reactor_ != nullptr ? reactor_->thread.add_source() : ENOMEM;
    }
    if (error == 0 && (error = strand_->attach(*this)) != 0) leave_reactor();
    if (error != 0) {
        release();
    } else if (due != sys::kNever) {
        TimerQueue::Locked(reactor_->timers).schedule(*this, due);
    }
    return error;
}

int Source::try_post() {
    retain();
    const int result = strand_->pool().post(*strand_, callback_);
    if (result != 0) callback_.dispose();
    return result == EALREADY || result == ESHUTDOWN ? 0 : result;
}

void Source::post() {
    if (try_post() == 0) return;
    const Nanos time = sys::now() + kRetryAfter;
    TimerQueue::Locked timers(reactor_->timers);
    // If it is scheduled already, a later call of set has done that, and so cancelled this post.
    if (!is_set()) timers.schedule(*this, time);
}

void Source::leave_reactor() {
    if (reactor_->timers.end(*this)) reactor_->thread.remove_source();
}

NodeState Source::end_and_locate() {
    on_end();
    leave_reactor();
    return strand_->pool().withdraw(*strand_, callback_, Withdrawal::retire);
}

int Source::detach(bool awaits_callback) {
    const auto self = sys::Ref<Source>::adopt(this);
    const bool is_running = end_and_locate() == NodeState::running;
    const int result = awaits_callback && is_running
                           ? strand_->pool().wait_for(*strand_, {.node = &callback_})
                           : 0;
    strand_->detach(*this);
    return result;
}

} // namespace thrmgr
