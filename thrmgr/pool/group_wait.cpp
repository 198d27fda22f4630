#include "pool/group_wait.hpp"

#include "job/job_scope.hpp"
#include "queue/pop.hpp"
#include "sys/hooks.hpp"
#include "wait/wait.hpp"
#include "workers/engine.hpp"

namespace thrmgr {

namespace {

constexpr int kPausesPerLook = 8;

// With `watch`, the group's helpers are woken when a job comes, if there is none now.
bool has_queued_job(Share &share, bool watch = false) {
    Queues &queues = Engine::of(share).queues;
    const AtRest at_rest(queues);
    if (has_job_of(queues, share)) return true;
    if (watch) share.helper_waits.store(true, std::memory_order_relaxed);
    return false;
}

class GroupWait final : public Wait {
public:
    // `helps` is the pool whose jobs the caller runs, if any. `left_out` jobs may remain.
    // `way_out` is given for a call that cannot fail. With EDEADLK, it is set to a share with a
    // queued job that the caller may run even in exclusive mode, if there is one.
    GroupWait(Group &group, Engine *helps, int left_out, Share **way_out)
        : Wait(way_out != nullptr ? Rank::cannot_report : Rank::ordinary),
          group_(group),
          helps_(helps),
          left_out_(left_out),
          way_out_(way_out) {
        waiter_.can_help = helps != nullptr || thread_.exclusives != nullptr;
        group_.add_waiter(waiter_, static_cast<std::uint64_t>(left_out));
    }
    ~GroupWait() { group_.remove_waiter(waiter_); }
    GroupWait(const GroupWait &) = delete;
    GroupWait &operator=(const GroupWait &) = delete;

private:
    bool is_over() { return group_.outstanding() <= static_cast<std::uint64_t>(left_out_); }

    int poll(Nanos &poll_again) override {
        if (is_over()) return 0;
        // Made if need be, so that a job which is added later finds the watch.
        Share *own = helps_ != nullptr ? group_.share_in(*helps_) : nullptr;
        if (own != nullptr && has_queued_job(*own, true)) return kMayHelp;
        const Group::Walk walk(group_);
        for (Share *share = walk.first(); share != nullptr; share = share->next) {
            Engine &engine = Engine::of(*share);
            if (engine.queues.exclusive_owner() == &thread_ && has_queued_job(*share, true)) {
                if (way_out_ != nullptr) *way_out_ = share;
                return EDEADLK;
            }
            engine.workers.retry_start(poll_again);
        }
        return kPending;
    }

    bool can_end(Liveness &liveness) override {
        if (is_over()) return true;
        if (!liveness.all_live(group_.jobs, left_out_)) return false;
        const Group::Walk walk(group_);
        for (Share *share = walk.first(); share != nullptr; share = share->next) {
            Engine &engine = Engine::of(*share);
            if (&engine != helps_ && has_queued_job(*share) && !engine.can_start_work(liveness))
                return false;
        }
        return true;
    }

    // A holder of exclusive mode that is stuck itself stays blocked while the job runs.
    bool can_give_way(Liveness &liveness) override {
        if (way_out_ == nullptr) return true;
        const Group::Walk walk(group_);
        for (*way_out_ = walk.first(); *way_out_ != nullptr; *way_out_ = (*way_out_)->next) {
            Engine &engine = Engine::of(**way_out_);
            const bool is_held = engine.queues.exclusive_owner() != nullptr;
            if (has_queued_job(**way_out_) &&
                (!is_held || !liveness.all_live(engine.resources.exclusive))) {
                return true;
            }
        }
        return false;
    }

    Group &group_;
    Engine *const helps_;
    const int left_out_;
    Share **const way_out_;
    Waiter waiter_{flags_};
};

// Another thread's exclusive mode stops it, unless told or the caller is a running job of the pool.
// It flushes no local queue: two workers that did would keep sending each other's forks this way.
bool run_one(Share *share, bool ignores_exclusive = false) {
    if (share == nullptr) return false;
    const ThreadContext &thread = ThreadContext::self();
    Engine &engine = Engine::of(*share);
    const bool outermost = !thread.runs_work_of(engine);
    RunningJob job;
    {
        Wakeups wakeups;
        const Guard tail(engine.queues.tail_lock);
        const Guard head(engine.queues.head_lock);
        const ThreadContext *owner = engine.queues.exclusive_owner();
        if (outermost && !ignores_exclusive && owner != nullptr && owner != &thread) return false;
        if (!start_job_of(engine.queues, *share, job, outermost, wakeups)) return false;
    }
    engine.run_nested(job);
    return true;
}

// The pool whose jobs the caller may run while it waits, or null.
Engine *pool_to_help(const sys::Deadline &deadline) {
    auto *engine = static_cast<Engine *>(ThreadContext::self().employer);
    return engine != nullptr && deadline.is_forever() && engine->caller_may_help() ? engine
                                                                                   : nullptr;
}

// Runs the group's jobs that are in this worker's local queue. True if that leaves the group done.
[[gnu::always_inline]] inline bool run_local_jobs(Group &group, Engine &engine) noexcept {
    LocalQueue &local = Worker::of(engine)->local_queue;
    const Share *share = group.find_share(engine);
    RunningJob job{.outermost = false};
    LocalQueue::Epoch epoch = 0;
    if (share == nullptr || !local.pop(*share, job, epoch)) return false;
    const sys::NoCancel no_cancel;
    Group::Status status;
    LocalQueue::Next next = LocalQueue::Next::taken;
    for (Nanos now = sys::coarse_now(); next == LocalQueue::Next::taken;) {
        now = JobScope::run(engine, job, now);
        next = local.complete_and_pop(*share, job, epoch, status);
    }
    if (next == LocalQueue::Next::flushed) {
        Deferred deferred;
        complete(engine.queues, job, deferred);
    }
    if (status.must_free) delete &group;
    return status.is_done;
}

// Inlined, its frame would lie unused beneath each job that the caller takes from the pool.
[[gnu::noinline]] bool run_local_jobs_apart(Group &group, Engine &engine) {
    return run_local_jobs(group, engine);
}

int help_and_wait(Group &group, sys::Deadline deadline, int left_out, Share **way_out) {
    const Group::Pin pin(group);
    const auto is_over = [&] {
        return group.outstanding() <= static_cast<std::uint64_t>(left_out);
    };
    for (;;) {
        Engine *const helps = pool_to_help(deadline);
        const bool has_run = helps != nullptr && (run_local_jobs_apart(group, *helps) ||
                                                  run_one(group.find_share(*helps)));
        if (is_over()) return 0;
        if (has_run) continue;
        if (!deadline.forbids_waiting() &&
            ThreadContext::self().group_spinner.until(kPausesPerLook, is_over)) {
            return 0;
        }
        const int result = GroupWait(group, helps, left_out, way_out).block(deadline);
        if (result != kMayHelp) return result;
    }
}

// Forks are refused well before this, so the jobs that a wait then leaves behind are not its own.
bool is_nested_too_deeply() {
    const ThreadContext &thread = ThreadContext::self();
    return thread.worker != nullptr && thread.scope != nullptr && thread.scope->outer != nullptr &&
           !thread.has_stack(sys::StackGauge::Share::sixteenth);
}

} // namespace

int wait_for_group(Group &group, sys::Deadline deadline) {
    if (ThreadContext::self().jobs_of(group) != 0) return EDEADLK;
    Engine *helps = pool_to_help(deadline);
    if (helps != nullptr && run_local_jobs(group, *helps)) return 0;
    return help_and_wait(group, deadline, 0, nullptr);
}

int wait_for_group_regardless(Group &group) {
    const int own = ThreadContext::self().jobs_of(group);
    const Group::Walk walk(group);
    Share *way_out = nullptr;
    for (bool warned = false; help_and_wait(group, sys::Deadline::forever(), own, &way_out) != 0;) {
        if (is_nested_too_deeply()) return ENOMEM;
        bool has_run = run_one(std::exchange(way_out, nullptr), true);
        for (Share *share = walk.first(); share != nullptr; share = share->next) {
            while (run_one(share)) has_run = true;
        }
        if (has_run || std::exchange(warned, true)) continue;
        sys::log(THRMGR_LOG_ERROR, "thrmgr_group_waitforall: the group's jobs wait for the caller");
    }
    return own != 0 ? EDEADLK : 0;
}

} // namespace thrmgr
