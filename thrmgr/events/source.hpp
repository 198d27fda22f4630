// What watches, timers and regular jobs have in common: a callback that joins a strand's queue with
// memory of its own, so that neither a full strand nor a lack of memory loses it.
//
// A post only says "check": dispatch decides from the source's own state whether to call the user.
// So a post too many is harmless, and a change needs to withdraw none.
#pragma once

#include "events/reactor.hpp"
#include "events/strand.hpp"

namespace thrmgr {

class Source : public EventSource {
public:
    [[nodiscard]] bool is_stale() const { return strand_->is_stale(); }

    // If there is no worker to be had, the events thread tries again until there is.
    void post() final;

    // Ends the source and gives up the owner's reference. Returns 0 once the callback is not
    // running or is the caller, or EDEADLK.
    int destroy() { return is_stale() ? 0 : detach(true); }

protected:
    // A node inside the source. While a strand has it, that counts as a reference to the source.
    struct OwnNode final : Node {
        OwnNode(Source &source, Kind what, thrmgr_fn run)
            : Node(what, {run, &source, nullptr, source.strand_->name(), nullptr, 0}) {}
        void dispose() override { static_cast<Source *>(job.arg)->release(); }
    };

    Source(Strand &strand, Node::Kind kind);

    // Joins the strand and the events thread, to be posted at `due`. Returns 0, or frees the
    // source.
    int attach(Nanos due = sys::kNever);
    // As destroy, but the callback may still be running unless `awaits_callback` is set.
    int detach(bool awaits_callback);
    // Returns 0, ENOMEM or kNoThread.
    int try_post();

    // On the strand.
    virtual void dispatch() = 0;
    // The first step of `end`.
    virtual void on_end() {}

    const sys::Ref<Strand> strand_;
    Reactor *reactor_ = nullptr; // from attach on
    OwnNode callback_;

private:
    void end() final { end_and_locate(); }
    NodeState end_and_locate();
    void leave_reactor();
};

} // namespace thrmgr
