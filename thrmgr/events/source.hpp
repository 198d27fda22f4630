// What watches, timers and regular jobs have in common: a callback that joins a strand's queue with
// memory of its own, so that neither a full strand nor a lack of memory loses it.
//
// A post only says "look": dispatch decides from the source's own state whether to call the user.
// So a post too many is harmless, and a change needs to withdraw none.
#pragma once

#include <cerrno>

#include "events/timer_wheel.hpp"
#include "pool/frame.hpp"
#include "sys/fork.hpp"
#include "sys/memory.hpp"

namespace thrmgr {

class Reactor;
class Strand;

class Source : public TimerWheel::Alarm, public sys::Allocated {
    const sys::ForkGeneration generation_; // first, where it fills the padding of the alarm

public:
    Source(const Source &) = delete;
    Source &operator=(const Source &) = delete;

    [[nodiscard]] bool is_stale() const { return generation_.is_stale(); }

    // Holds keep the memory. Each let_go is acquired by the last, so every use precedes the free.
    void hold() { holds_.fetch_add(1, std::memory_order_relaxed); }
    void let_go();

    // If there is no worker to be had, the background thread tries again until there is.
    void post();

    // Ends the source and gives up the owner's hold. Returns 0 once the callback is not running or
    // is the caller, or EDEADLK.
    int destroy() { return is_stale() ? 0 : detach(true); }

protected:
    explicit Source(Strand &strand) : strand_(strand) {}
    virtual ~Source();

    // Joins the strand and the background thread, to be posted at `alarm`. Returns 0, or frees the
    // source.
    int attach(Nanos alarm = sys::kNever);
    // As destroy, but the callback may still be running unless `await_callback` is set.
    int detach(bool await_callback);

    // On the strand. The source is held meanwhile.
    virtual void dispatch(Frame &frame) = 0;

    // Called once, under the strand's tail lock. No callback is decided on afterwards.
    virtual void on_end() {}

    // Could thrmgr_drain wait for this source's callback?
    [[nodiscard]] virtual bool is_drainable() const { return true; }

    Strand &strand_;
    Reactor *reactor_ = nullptr;   // from attach on
    const Frame *frame_ = nullptr; // of the latest callback; the runner's own

    // Written under the strand's tail lock and the alarm lock and, once the source has been posted,
    // the head lock; read under any of them.
    [[nodiscard]] bool has_ended() const { return ended_; }

private:
    friend class Reactor;
    friend class Strand;

    // What a wait for the callback answers on the thread that is in it. A job or a drop that runs
    // inside the callback is not the callback, and cannot outwait it.
    [[nodiscard]] int result_for_runner() const {
        return Caller::self().frame == frame_ ? 0 : EDEADLK;
    }

    // Holds are taken only from another or before the end, so after the end this stays true.
    [[nodiscard]] bool has_one_hold() const { return holds_.load(std::memory_order_acquire) == 1; }

    Atomic<int> holds_{1};
    bool ended_ = false;

    // The strand's, under its tail lock.
    bool was_posted_ = false;
    bool holds_strand_ = false; // since it was abandoned while in use

    // The strand's, under its head lock.
    bool queued_ = false;
    bool awaited_ = false; // by a drain, while it is queued
    bool running_ = false;
    std::uint32_t ticket_ = 0; // the position of the event that it goes before
    sys::Links<Source> due_links_;
    sys::Links<Source> source_links_;
};

} // namespace thrmgr
