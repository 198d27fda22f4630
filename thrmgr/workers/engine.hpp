// A pool's queues together with its workers: queueing work so that a worker comes for it, and
// running work inside another call. Nothing here blocks.
//
// Locks are taken in this order: the wait graph's; the worker set's; the tail lock; the head lock;
// a local queue's; a group's or a scheduler's.
#pragma once

#include "queue/deferred.hpp"
#include "queue/push.hpp"
#include "wait/wait_graph.hpp"
#include "workers/service.hpp"
#include "workers/worker_set.hpp"

namespace thrmgr {

class Engine : public PoolIdentity {
public:
    static Engine &of(const Share &share) { return static_cast<Engine &>(share.owner()); }

    // Accepts the node, or at least one of the jobs, and returns 0; or returns why not.
    int push(Submission &submission, Push::Entry entry);

    // Does what `deferred` cannot do by itself. No lock may be held.
    void finish(Deferred &deferred) {
        if (deferred.needs_worker || deferred.is_last_work) [[unlikely]]
            finish_slowly(deferred);
    }

    // Runs work that has been started, inside the calling thread's current call, and completes it.
    void run_nested(RunningJob &job) noexcept;

    // May the calling thread run the work that it waits for? While exclusive mode is pending, only
    // a job that is running already may bring others in with it.
    [[nodiscard]] bool caller_may_help() const;

    // Could a worker ever start queued work? See Sleeper::can_end.
    bool can_start_work(Liveness &liveness);

    // For a change that may leave workers that wait for room with nobody to make it.
    void wake_workers_waiting_for_room();
    void add_stalled(Load change) override;

    // The last work of an abandoned pool has ended; a worker is past its stop hook.
    virtual void on_last_work() = 0;
    virtual void on_worker_stopped() = 0;

    const Settings settings;
    Queues queues;
    WorkerSet workers;
    // Set once, with release, by the first source that needs it.
    Atomic<Service *> service{nullptr};

protected:
    Engine(Settings &&given, void *(*thread_main)(void *));
    ~Engine() override { delete service.load(std::memory_order_relaxed); }

private:
    void finish_slowly(Deferred &deferred);
};

} // namespace thrmgr
