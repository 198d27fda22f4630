#include "workers/engine.hpp"

#include "job/job_scope.hpp"
#include "queue/pop.hpp"

namespace thrmgr {

namespace {
// A worker that is ending a short job becomes the searcher within about a microsecond. Waking
// another takes thirty times as long, and would often take that worker's CPU.
constexpr int kRetriesBeforeWaking = 6;
constexpr int kPausesPerRetry = 8;
} // namespace

Engine::Engine(Settings &&given, void *(*thread_main)(void *))
    : settings(std::move(given)),
      queues(*this, settings.config.queue_max, Phase::open),
      workers(queues, settings, thread_main, 0, settings.config.max_threads) {}

int Engine::push(Submission &submission, Push::Entry entry) {
    const auto attempt = [&](Push &push) {
        return submission.node != nullptr ? try_push_node(queues, submission, push)
                                          : try_push_jobs(queues, submission, push);
    };
    Push push{.entry = entry};
    int result = attempt(push);
    for (int retry = 0; retry < kRetriesBeforeWaking && result == kNeedsWorker; ++retry) {
        sys::relax(kPausesPerRetry);
        result = attempt(push);
    }
    if (result != kNeedsWorker) return result;
    const sys::Ref<Engine> self(*this); // the work may destroy the pool as soon as it is accepted
    return workers.with_worker(push, attempt);
}

void Engine::finish_slowly(Deferred &deferred) {
    deferred.wakeups.flush();
    if (std::exchange(deferred.needs_worker, false)) workers.notify_if_work();
    if (std::exchange(deferred.is_last_work, false)) on_last_work();
}

void Engine::run_nested(RunningJob &job) noexcept {
    const sys::NoCancel no_cancel;
    // The pool is not told when a thread from outside blocks, so it must not count on that slot.
    const int outsiders_slots = job.holds_slot && !ThreadContext::self().works_for(*this) ? 1 : 0;
    for (bool more = true; more;) {
        const int slots = job.holds_slot ? outsiders_slots : 0;
        if (slots != 0) add_stalled({.slots = slots});
        JobScope::run(*this, job, sys::coarse_now());
        if (slots != 0) add_stalled({.slots = -slots});
        Deferred deferred;
        more = complete(queues, job, deferred);
        finish(deferred);
    }
}

bool Engine::caller_may_help() const {
    const ThreadContext &thread = ThreadContext::self();
    if (!thread.works_for(*this) || !thread.has_stack(sys::StackGauge::Share::sixteenth))
        return false;
    const ThreadContext *owner = queues.exclusive_owner();
    return owner == nullptr || (owner != &thread && thread.runs_work_of(*this));
}

bool Engine::can_start_work(Liveness &liveness) {
    if (!liveness.all_live(resources.exclusive)) return false;
    const WorkerSet::Counts counts = workers.counts();
    return counts.can_grow || counts.live == 0 || liveness.any_live(resources.workers, counts.live);
}

// One in each line is enough: it runs its job itself, and so is a worker that may make room again.
void Engine::add_stalled(Load change) {
    Wakeups wakeups;
    const Guard guard(queues.tail_lock);
    queues.stalled.workers += change.workers;
    queues.stalled.slots += change.slots;
    if (change.workers < 0 || change.slots < 0) return;
    queues.slots.line.wake_first_helper(wakeups);
    queues.bulk_slots.line.wake_first_helper(wakeups);
}

void Engine::wake_workers_waiting_for_room() { add_stalled({}); }

} // namespace thrmgr
