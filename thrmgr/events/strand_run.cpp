// Running a strand's events.
#include <memory>
#include <tuple>

#include "events/strand.hpp"

namespace thrmgr {

const char *Strand::name() const {
    return named_ ? reinterpret_cast<const char *>(this + 1) : nullptr;
}

bool Strand::has_event() {
    if (head_.seen() == head_.position()) head_.look_at(tail_);
    return head_.seen() != head_.position();
}

bool Strand::has_handler_ready() { return ending_ && droppers_ == 0 && handlers_ != nullptr; }

// The events and callbacks of a discarding pool are left for the closer, who drops or ends them and
// calls resume.
bool Strand::has_work() {
    if (has_event() || !due_.empty()) return !pool_->clients().are_discarding();
    return has_handler_ready();
}

bool Strand::is_spent() {
    return ending_ && runner_ == nullptr && droppers_ == 0 && handlers_ == nullptr && !has_event();
}

// With no task and no work. True, once, if the caller is to give up the strand's hold on itself.
bool Strand::come_to_rest() {
    if (queued() == 0) use_slots(&only_slot_, 1);
    return is_spent() && !std::exchange(over_, true);
}

bool Strand::claim() {
    const Guard guard(head_lock_);
    if (runner_ != nullptr) return false;
    runner_ = &Caller::self();
    return true;
}

// Runs the next event, callback or handler. False if there is none.
[[gnu::always_inline]] inline bool Strand::step() {
    Event event{};
    bool made_room = false;
    bool is_event = false;
    {
        const Guard guard(head_lock_);
        const std::uint32_t position = head_.position();
        is_event = (due_.empty() || due_.front()->ticket_ != position) && has_event() &&
                   !pool_->clients().are_discarding();
        if (is_event) [[likely]] {
            event = head_.slot(position);
            head_.advance();
            made_room = wake_after_ != 0 && --wake_after_ == 0;
        } else if (due_.empty() && !ending_) {
            return false;
        }
    }
    if (!is_event) return step_aside();
    if (made_room) [[unlikely]]
        wake_first_in_line();
    const Frame frame(*pool_, nullptr, event.name != nullptr ? event.name : name());
    event.run(event.arg);
    return true;
}

// The same for what is not in the ring.
bool Strand::step_aside() {
    Source *source = nullptr;
    bool awaited = false;
    std::unique_ptr<Handler> handler;
    {
        const Guard guard(head_lock_);
        if (!due_.empty() && due_.front()->ticket_ == head_.position() &&
            !pool_->clients().are_discarding()) {
            source = due_.front();
            due_.remove(*source);
            awaited = source->awaited_;
            awaited_due_ -= awaited ? 1 : 0;
            source->queued_ = false;
            source->running_ = true;
            source->hold();
        } else if (has_handler_ready() && !has_event()) {
            handler.reset(std::exchange(handlers_, handlers_->next));
        } else {
            return false;
        }
    }
    if (source != nullptr) {
        run_source(*source, awaited);
    } else {
        const Frame frame(*pool_, nullptr, name());
        handler->run(handler->arg);
    }
    return true;
}

void Strand::run_source(Source &source, bool awaited) {
    if (!awaited) {
        const Guard tail(tail_lock_);
        const Guard head(head_lock_);
        if (scheduled_ && !shut_ && queued() == 0 && awaited_due_ == 0) excuse(true);
    }
    // Also through pthread_exit. A destroy waits only for a source that it has ended.
    const auto end_run = [this](Source *ran) {
        bool ended = false;
        {
            const Guard guard(head_lock_);
            ran->running_ = false;
            ended = ran->ended_;
        }
        if (ended) sys::Parking::wake(ran);
        ran->let_go();
    };
    const std::unique_ptr<Source, decltype(end_run)> running(&source, end_run);
    Frame frame(*pool_, nullptr, name());
    source.frame_ = &frame;
    source.dispatch(frame);
}

bool Strand::run() {
    if (!claim()) [[unlikely]]
        return yield_task();

    // After pthread_exit in an event the pool forgets the task, so it is offered anew. That cannot
    // fail: this worker still counts as alive, and stays if no other can start.
    const auto recover = [](Strand *strand) {
        Pool &pool = *strand->pool_;
        if (strand->end_turn(false)) pool.schedule(*strand);
    };
    std::unique_ptr<Strand, decltype(recover)> exiting(this);
    const Queue &queue = pool_->queue();
    int left = quantum_;
    while (left > 0 && queue.gate_owner() == nullptr && step()) --left;
    std::ignore = exiting.release();
    // In a stream of short events the next is likely to come within one trip round the pool's
    // queue, and its producer then need not schedule the strand.
    return end_turn(left != quantum_ && queue.gate_owner() == nullptr &&
                    pool_->pace().has_short_jobs());
}

// The next two return whether the task is to run again. After false the strand may be gone.
bool Strand::end_turn(bool linger) {
    bool more = false;
    {
        const Guard guard(head_lock_);
        runner_ = nullptr;
        more = has_work() || (linger && !ending_);
        if (ending_) sys::Parking::wake(this);
    }
    return more || yield_task();
}

bool Strand::yield_task() {
    bool over = false;
    {
        const Guard tail(tail_lock_);
        const Guard head(head_lock_);
        if (runner_ == nullptr && has_work()) return true;
        excuse(false);
        scheduled_ = false;
        over = runner_ == nullptr && come_to_rest();
    }
    if (over) let_go();
    return false;
}

// A purge or a lingering turn leaves the task queued with no work, and behind the gate it cannot
// find that out for itself. Nor can a callback start there, so the drain does without it.
void Strand::stand_aside() {
    const Guard tail(tail_lock_);
    const Guard head(head_lock_);
    if (!scheduled_ || runner_ != nullptr || has_event() || has_handler_ready()) return;
    for (Source &source : due_) source.awaited_ = false;
    awaited_due_ = 0;
    excuse(!due_.empty());
    if (!due_.empty()) return;
    pool_->queue().withdraw(*this);
    scheduled_ = false;
    if (come_to_rest()) holds_.fetch_sub(1, std::memory_order_release); // the caller has another
}

// For a caller that holds the strand and has claimed it, but is not its task.
void Strand::run_here(bool only_for_room) noexcept {
    {
        const sys::NoCancel no_cancel;
        while ((!only_for_room || queued() > limit_) && step()) {
        }
    }
    {
        const Guard guard(head_lock_);
        runner_ = nullptr;
    }
    sys::Parking::wake(this);
    resume();
}

} // namespace thrmgr
