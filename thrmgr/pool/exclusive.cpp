#include "pool/exclusive.hpp"

#include "pool/pool.hpp"

namespace thrmgr {

namespace {

class AloneWait final : public Wait {
public:
    AloneWait(Pool &pool, int own) : Wait(Rank::gives_way), pool_(pool), own_(own) {}

private:
    int poll(Nanos & /*poll_again*/) override {
        return pool_.queue().watch_alone(own_) ? 0 : kPending;
    }

    bool can_end(WaitGraph &graph) override {
        return graph.all_live([this](const Caller &thread) {
            return &thread != requester_ && thread.runs_work_of(pool_) != 0;
        });
    }

    Pool &pool_;
    const int own_;
    const Caller *requester_ = &Caller::self();
};

} // namespace

int Exclusive::begin(sys::Deadline deadline) {
    Caller &caller = Caller::self();
    Queue &queue = pool_.queue();
    if (queue.gate_owner() != nullptr) return EBUSY;
    // An outer job on this stack is running, and waits for the caller.
    const int own = caller.runs_work_of(pool_);
    if (own > 1) return EDEADLK;
    if (!queue.close_gate(caller)) return EBUSY;

    pool_.retain();
    begun_in_ = caller.frame;
    next_held_ = std::exchange(caller.exclusives, this);
    if (caller.frame != nullptr) caller.frame->began_exclusive = true;
    pool_.admission().wake_workers();

    const int result = AloneWait(pool_, own).block(this, deadline);
    if (result != 0) let_go();
    return result;
}

int Exclusive::end() {
    if (pool_.queue().gate_owner() != &Caller::self()) return EPERM;
    let_go();
    return 0;
}

void Exclusive::let_go() {
    Exclusive **link = &Caller::self().exclusives;
    while (*link != nullptr && *link != this) link = &(*link)->next_held_;
    if (*link != nullptr) *link = next_held_;

    pool_.queue().open_gate();
    pool_.workforce().cover_work();
    pool_.release();
}

void Exclusive::end_all_begun_in(const Frame &frame) {
    for (Exclusive *held = Caller::self().exclusives; held != nullptr;) {
        Exclusive *next = held->next_held_;
        if (held->begun_in_ == &frame) held->let_go();
        held = next;
    }
}

} // namespace thrmgr
