// Waiting on a strand: for room, for a callback to return, and for the shutdown handlers.
#include "events/strand.hpp"
#include "sys/spin.hpp"

namespace thrmgr {

namespace {

// The waiter has claimed the strand, and is to run it.
constexpr int kClaimed = -5;
constexpr int kHasRoom = -6;

// How long newcomers may pass the first in line.
constexpr Nanos kPatience = sys::kMillisecond;
// Nothing tells a job that waits for room that exclusive mode is pending, so it looks this often.
constexpr Nanos kGateLookGap = 10 * sys::kMillisecond;
constexpr sys::Spin kSpinForRoom{
    .pauses_per_look = 64, .looks_before_yield = 2, .time = 20 * sys::kMicrosecond};

// Only a job that is running already may bring other work past a closed gate.
bool may_run_events_of(const Pool &pool) {
    const Caller &caller = Caller::self();
    return caller.works_for(pool) && caller.runs_work_of(pool) != 0 &&
           !caller.worker->stack.is_half_used();
}

// Could the strand's next event ever be reached?
bool can_progress(Pool &pool, const Caller *runner, bool waiter_would_run, WaitGraph &graph) {
    if (runner != nullptr) return graph.is_live(runner);
    return waiter_would_run || pool.workforce().can_start_work(graph);
}

} // namespace

// Only the first in line asks for room. It is woken when the backlog has halved, so that one wake
// pays for many submits; once its patience ends, the next free place is its own.
class Strand::RoomWait final : public Wait {
public:
    RoomWait(Strand &strand, const Event &event, bool may_run)
        : strand_(strand), pool_(*strand.pool_), event_(event), may_run_(may_run) {
        const Guard guard(strand_.tail_lock_);
        strand_.line_.push_back(place_);
    }

    ~RoomWait() {
        const Guard guard(strand_.tail_lock_);
        const bool was_first = strand_.line_.front() == &place_;
        strand_.line_.remove(place_);
        if (!was_first) return;
        strand_.starving_ = false;
        if (!strand_.line_.empty()) sys::Parking::wake(strand_.line_.front());
    }

    RoomWait(const RoomWait &) = delete;
    RoomWait &operator=(const RoomWait &) = delete;

    int wait(sys::Deadline &deadline) { return block(&place_, deadline); }
    // If so, whatever the result, the caller is the strand's runner.
    [[nodiscard]] bool has_claimed() const { return claimed_; }

private:
    int poll(Nanos &poll_again) override {
        pool_.workforce().retry_start();
        const Nanos now = sys::now();
        if (may_run_) poll_again = std::min(poll_again, now + kGateLookGap);
        for (;;) {
            const int result = look(now, poll_again);
            if (result != kHasRoom) return result;
            const int offered = strand_.offer(event_, true);
            if (offered != EAGAIN) return offered;
        }
    }

    // Returns kHasRoom if there is room for this waiter. Otherwise, under the same locks as the
    // runner makes room, asks to be woken.
    int look(Nanos now, Nanos &poll_again) {
        const Guard tail(strand_.tail_lock_);
        if (strand_.shut_) return ESHUTDOWN;
        const bool is_first = strand_.line_.front() == &place_;
        if (is_first) {
            if (starves_at_ == 0) starves_at_ = now + kPatience;
            strand_.starving_ = now >= starves_at_;
            if (!strand_.starving_) poll_again = std::min(poll_again, starves_at_);
        }
        const Caller &caller = Caller::self();
        {
            const Guard head(strand_.head_lock_);
            const std::uint32_t queued = strand_.queued();
            if (queued < strand_.limit_) return is_first ? kHasRoom : kPending;
            if (strand_.runner_ == &caller || pool_.queue().gate_owner() == &caller) return EDEADLK;
            if (is_first) strand_.wake_after_ = strand_.starving_ ? 1 : std::max(1U, queued / 2);
            if (strand_.runner_ != nullptr || !would_run() || !strand_.scheduled_) return kPending;
        }
        // The event goes in first, one past the bound, so that no other producer takes the place.
        // The tail lock keeps the strand scheduled, so no worker has to be summoned.
        claimed_ = strand_.claim();
        Queue::Offer how;
        return claimed_ ? strand_.push(event_, strand_.limit_ + 1, how) : kPending;
    }

    bool can_end(WaitGraph &graph) override {
        const Caller *runner = nullptr;
        {
            const Guard guard(strand_.head_lock_);
            if (strand_.ending_ || strand_.queued() < strand_.limit_) return true;
            runner = strand_.runner_;
        }
        return can_progress(pool_, runner, would_run(), graph);
    }

    [[nodiscard]] bool would_run() const {
        return may_run_ && pool_.queue().gate_owner() != nullptr;
    }

    Strand &strand_;
    Pool &pool_;
    const Event &event_;
    const bool may_run_;
    Place place_;
    Nanos starves_at_ = 0;
    bool claimed_ = false;
};

int Strand::wait_for_room(const Event &event, sys::Deadline &deadline) {
    hold(); // the event may release the caller's reference
    int result = EAGAIN;
    if (pool_->pace().has_short_jobs())
        result = kSpinForRoom.retry([&] { return offer(event, false); });
    bool claimed = false;
    if (result == EAGAIN) {
        RoomWait wait(*this, event, deadline.is_forever() && may_run_events_of(*pool_));
        result = wait.wait(deadline);
        claimed = wait.has_claimed();
    }
    if (claimed) run_here(true);
    let_go();
    return result;
}

void Strand::wake_first_in_line() {
    const Place *first = nullptr;
    {
        const Guard guard(tail_lock_);
        first = line_.front();
    }
    // After the unlock, since it needs that lock. If it has left meanwhile, it has woken the next.
    if (first != nullptr) sys::Parking::wake(first);
}

// Every runner of a strand that is shut down wakes the strand's address when it stops.
class Strand::HandlersWait final : public Wait {
public:
    HandlersWait(Strand &strand, const Source &source)
        : strand_(strand),
          source_(source),
          pool_(*strand.pool_),
          may_run_(may_run_events_of(pool_)) {}

private:
    int poll(Nanos & /*poll_again*/) override {
        pool_.workforce().retry_start();
        const Caller &caller = Caller::self();
        const Guard guard(strand_.head_lock_);
        if (strand_.is_spent()) return 0;
        if (strand_.runner_ == &caller) return source_.result_for_runner();
        if (pool_.queue().gate_owner() == &caller) return EDEADLK;
        if (!may_run_ || strand_.runner_ != nullptr || !strand_.has_work()) return kPending;
        strand_.runner_ = &caller;
        return kClaimed;
    }

    bool can_end(WaitGraph &graph) override {
        const Caller *runner = nullptr;
        {
            const Guard guard(strand_.head_lock_);
            if (strand_.is_spent()) return true;
            runner = strand_.runner_;
        }
        return can_progress(pool_, runner, may_run_, graph);
    }

    Strand &strand_;
    const Source &source_;
    Pool &pool_;
    const bool may_run_;
};

int Strand::wait_for_handlers(const Source &source) {
    for (sys::Deadline deadline = sys::Deadline::forever();;) {
        const int result = HandlersWait(*this, source).block(this, deadline);
        if (result != kClaimed) return result;
        run_here(false);
    }
}

class Strand::CallbackWait final : public Wait {
public:
    CallbackWait(Strand &strand, const Source &source) : strand_(strand), source_(source) {}

private:
    const Caller *calling() {
        const Guard guard(strand_.head_lock_);
        return source_.running_ ? strand_.runner_ : nullptr;
    }

    int poll(Nanos & /*poll_again*/) override {
        const Caller *thread = calling();
        if (thread == nullptr) return 0;
        return thread == &Caller::self() ? source_.result_for_runner() : kPending;
    }

    bool can_end(WaitGraph &graph) override { return graph.is_live(calling()); }

    Strand &strand_;
    const Source &source_;
};

int Strand::wait_for_callback(const Source &source) {
    sys::Deadline deadline = sys::Deadline::forever();
    return CallbackWait(*this, source).block(&source, deadline);
}

} // namespace thrmgr
