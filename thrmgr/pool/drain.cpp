#include "pool/drain.hpp"

#include "queue/pop.hpp"
#include "wait/wait.hpp"

namespace thrmgr {

namespace {

// A moment in which the pool was drained ends the wait, even if more work has come since.
class DrainWait final : public Wait {
public:
    explicit DrainWait(Engine &engine) : engine_(engine), queues_(engine.queues) {
        const Guard guard(queues_.head_lock);
        queues_.drain_waiters.push_back(waiter_);
        // This look also keeps the workers from counting a moment before the caller's own submits.
        is_over_at_once_ = queues_.is_drained(is_holder());
        times_drained_ = queues_.times_drained;
    }

    ~DrainWait() {
        const Guard guard(queues_.head_lock);
        queues_.drain_waiters.remove(waiter_);
    }

    DrainWait(const DrainWait &) = delete;
    DrainWait &operator=(const DrainWait &) = delete;

private:
    [[nodiscard]] bool is_holder() const { return queues_.exclusive_owner() == &thread_; }

    bool is_over() REQUIRES(queues_.head_lock) {
        return is_over_at_once_ || queues_.times_drained != times_drained_ ||
               queues_.is_drained(is_holder());
    }

    int poll(Nanos &poll_again) override {
        {
            const Guard guard(queues_.head_lock);
            if (is_over()) return 0;
            if (is_holder() && queues_.dispatcher.has_queued_besides_callbacks()) return EDEADLK;
        }
        engine_.workers.retry_start(poll_again);
        return kPending;
    }

    bool can_end(Liveness &liveness) override {
        bool needs_worker = false;
        bool is_open = false;
        {
            const Guard guard(queues_.head_lock);
            if (is_over()) return true;
            needs_worker = queues_.dispatcher.has_queued_besides_callbacks() ||
                           (queues_.awaited_callbacks != 0 && !is_holder());
            is_open = queues_.phase == Phase::open;
        }
        PoolResources &pool = engine_.resources;
        // An awaited event may be behind a callback that is not.
        return liveness.all_live(is_open && !needs_worker ? pool.awaited : pool.running) &&
               liveness.all_live(pool.drops) && (!needs_worker || engine_.can_start_work(liveness));
    }

    Engine &engine_;
    Queues &queues_;
    Waiter waiter_{flags_};
    bool is_over_at_once_;
    std::uint64_t times_drained_;
};

// Makes a change that may leave the pool drained.
template <typename Change>
void change_progress(Engine &engine, Change apply) {
    Deferred deferred;
    {
        const Guard guard(engine.queues.head_lock);
        apply(engine.queues);
        wake_idle_waiters(engine.queues, deferred);
    }
    engine.finish(deferred);
}

} // namespace

int drain(Engine &engine, sys::Deadline deadline) {
    const ThreadContext &thread = ThreadContext::self();
    if (thread.works_for(engine) || thread.runs_work_of(engine) ||
        thread.holds(engine.resources.drops) != 0) {
        return EDEADLK;
    }
    const sys::Ref<Engine> reference(engine);
    return DrainWait(engine).block(deadline);
}

void call_when_drained(Engine &engine) {
    const sys::Ref<Engine> reference(engine);
    change_progress(engine, [](Queues &queues) UNCHECKED_LOCKING { queues.is_abandoned = true; });
}

DrainHold::DrainHold(Engine &engine) : engine_(engine) {
    const Guard guard(engine.queues.head_lock);
    ++engine.queues.unfinished;
}

DrainHold::~DrainHold() {
    change_progress(*engine_, [](Queues &queues) UNCHECKED_LOCKING { --queues.unfinished; });
}

} // namespace thrmgr
