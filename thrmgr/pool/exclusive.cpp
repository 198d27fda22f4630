#include "pool/exclusive.hpp"

#include "wait/wait.hpp"

namespace thrmgr {

namespace {

// Ends when no work of the pool runs but the caller's `own`.
class QuiescenceWait final : public Wait {
public:
    QuiescenceWait(Engine &engine, int own)
        : Wait(Rank::gives_way), engine_(engine), queues_(engine.queues), own_(own) {
        const Guard guard(queues_.head_lock);
        queues_.exclusive_waiters.push_back(waiter_);
    }

    ~QuiescenceWait() {
        const Guard guard(queues_.head_lock);
        queues_.exclusive_waiters.remove(waiter_);
    }

    QuiescenceWait(const QuiescenceWait &) = delete;
    QuiescenceWait &operator=(const QuiescenceWait &) = delete;

private:
    int poll(Nanos & /*poll_again*/) override {
        const Guard guard(queues_.head_lock);
        return queues_.active_threads <= own_ ? 0 : kPending;
    }

    bool can_end(Liveness &liveness) override {
        return liveness.all_live(engine_.resources.running, own_);
    }

    Engine &engine_;
    Queues &queues_;
    const int own_;
    Waiter waiter_{flags_};
};

} // namespace

int Exclusive::begin(sys::Deadline deadline) {
    ThreadContext &thread = ThreadContext::self();
    Queues &queues = engine_.queues;
    const int own = thread.holds(engine_.resources.running);
    {
        const Guard guard(queues.head_lock);
        if (queues.exclusive_owner() != nullptr) return EBUSY;
        if (own > 1) return EDEADLK; // an outer job on this stack waits for the caller
        queues.set_exclusive_owner(&thread);
    }
    engine_.retain();
    begun_in = thread.scope;
    next = std::exchange(thread.exclusives, this);
    engine_.wake_workers_waiting_for_room();

    const int result = QuiescenceWait(engine_, own).block(deadline);
    if (result != 0) end();
    return result;
}

int Exclusive::end_if_owner() {
    if (engine_.queues.exclusive_owner() != &ThreadContext::self()) return EPERM;
    end();
    return 0;
}

void Exclusive::end() {
    const auto engine = sys::Ref<Engine>::adopt(&engine_);
    ExclusiveHold **link = &ThreadContext::self().exclusives;
    while (*link != nullptr && *link != this) link = &(*link)->next;
    if (*link != nullptr) *link = next;
    {
        const Guard guard(engine->queues.head_lock);
        engine->queues.set_exclusive_owner(nullptr);
    }
    engine->workers.notify_if_work();
}

} // namespace thrmgr
