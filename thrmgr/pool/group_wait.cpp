#include "pool/group_wait.hpp"

#include "pool/pool.hpp"
#include "sys/hooks.hpp"
#include "sys/spin.hpp"

namespace thrmgr {

namespace {

constexpr int kCanHelp = -5;
constexpr sys::Spin kSpinForEnd{
    .pauses_per_look = 4, .looks_before_yield = 8, .time = 10 * sys::kMicrosecond};

class GroupWait final : public Wait {
public:
    // `helps` is the pool whose jobs the caller runs, if any. `left_out` jobs may remain.
    // `way_out` is given for a call that cannot fail. With EDEADLK, it is set to a share with a
    // queued job that the caller may run even through a closed gate, if there is one.
    GroupWait(Group &group, Pool *helps, std::uint64_t left_out, Share **way_out)
        : Wait(way_out != nullptr ? Rank::cannot_report : Rank::ordinary),
          group_(group),
          helps_(helps),
          left_out_(left_out),
          way_out_(way_out) {}

private:
    int poll(Nanos &poll_again) override {
        if (group_.watch_outstanding() <= left_out_) return 0;
        // The group wakes its waiters only at zero.
        if (left_out_ != 0) poll_again = std::min(poll_again, sys::now() + sys::kMillisecond);
        // Made if need be, so that a job which is added later finds the watch.
        Share *own = helps_ != nullptr ? group_.share_in(*helps_) : nullptr;
        if (own != nullptr && helps_->queue().has_job_of(*own, true)) return kCanHelp;
        const Group::Walk walk(group_);
        for (Share *share = walk.first(); share != nullptr; share = share->next) {
            Queue &queue = share->pool().queue();
            if (queue.gate_owner() == waiter_ && queue.has_job_of(*share, true)) {
                if (way_out_ != nullptr) *way_out_ = share;
                return EDEADLK;
            }
            share->pool().workforce().retry_start();
        }
        return kPending;
    }

    bool can_end(WaitGraph &graph) override {
        if (group_.outstanding() <= left_out_) return true;
        // A waiter that has a job to run has been woken already.
        Share *own = helps_ != nullptr ? group_.find_share(*helps_) : nullptr;
        if (own != nullptr && helps_->queue().has_job_of(*own, false)) return true;
        bool can = graph.all_live([this](const Caller &thread) {
            return &thread != waiter_ && thread.jobs_of(group_) != 0;
        });
        const Group::Walk walk(group_);
        for (Share *share = walk.first(); can && share != nullptr; share = share->next) {
            Pool &pool = share->pool();
            can = &pool == helps_ || !pool.queue().has_job_of(*share, false) ||
                  pool.workforce().can_start_work(graph);
        }
        return can;
    }

    // An exclusive holder that is stuck on this very cycle stays blocked while the job runs.
    bool can_give_way(WaitGraph &graph) override {
        if (way_out_ == nullptr) return true;
        const Group::Walk walk(group_);
        for (*way_out_ = walk.first(); *way_out_ != nullptr; *way_out_ = (*way_out_)->next) {
            Queue &queue = (*way_out_)->pool().queue();
            const Caller *holder = queue.gate_owner();
            if (queue.has_job_of(**way_out_, false) &&
                (holder == nullptr || !graph.is_live(holder)))
                return true;
        }
        return false;
    }

    Group &group_;
    Pool *const helps_;
    const std::uint64_t left_out_;
    Share **const way_out_;
    const Caller *waiter_ = &Caller::self();
};

bool run_one(Share *share, bool through_gate = false) {
    if (share == nullptr) return false;
    Pool &pool = share->pool();
    const bool at_work = Caller::self().runs_work_of(pool) != 0;
    const Turn::Kind kind = at_work ? Turn::Kind::helped_job : Turn::Kind::guest_job;
    Turn turn;
    if (!pool.queue().take_from(*share, kind, at_work || through_gate, turn)) return false;
    pool.raise(turn.alarms);
    pool.run_nested(turn);
    return true;
}

// Runs the group's jobs that this worker has stashed. True if that leaves the group done.
[[gnu::always_inline]] inline bool run_stashed(Group &group) noexcept {
    const Caller &caller = Caller::self();
    Worker *worker = caller.worker;
    if (worker == nullptr || worker->pool.queue().gate_owner() == &caller) return false;
    Pool &pool = worker->pool;
    Share *share = group.find_share(pool);
    Stash::Taken taken; // NOLINT(cppcoreguidelines-pro-type-member-init): take fills it
    if (share == nullptr || !worker->stash.take(*share, taken)) return false;
    const sys::NoCancel no_cancel;
    Group::News news;
    Nanos now = sys::coarse_now();
    for (Stash::Next next = Stash::Next::taken; next == Stash::Next::taken;) {
        Group *to_end = &group;
        now = worker->run(taken.job, to_end, now);
        next = worker->stash.finish(to_end, news, share, taken);
        if (next == Stash::Next::recalled) {
            Turn turn;
            turn.kind = Turn::Kind::helped_job;
            turn.group = to_end;
            pool.hand_in(turn);
        }
    }
    Group::act_on(news, &group);
    return news.done;
}

// Inlined, its frame would lie unused beneath each job that the caller goes on to take from a lane.
[[gnu::noinline]] bool run_stashed_apart(Group &group) { return run_stashed(group); }

bool ends_soon(Group &group, std::uint64_t left_out) {
    const Group::Walk walk(group);
    const Share *share = walk.first();
    if (share == nullptr || !share->pool().pace().has_short_jobs()) return false;
    return kSpinForEnd.until([&] { return group.outstanding() <= left_out; });
}

int help_and_wait(Group &group, sys::Deadline deadline, std::uint64_t left_out, Share **way_out) {
    const Group::Pin pin(group);
    for (;;) {
        Pool *const open = deadline.is_forever() ? pool_to_help() : nullptr;
        const bool ran = open != nullptr && (run_stashed_apart(group) || run_job_of(group, *open));
        if (group.outstanding() <= left_out) return 0;
        if (ran) continue;
        if (!deadline.forbids_waiting() && ends_soon(group, left_out)) return 0;
        const int result = GroupWait(group, open, left_out, way_out).block(&group, deadline);
        if (result != kCanHelp) return result;
    }
}

} // namespace

Pool *pool_to_help() {
    const Caller &caller = Caller::self();
    if (caller.worker == nullptr) return nullptr;
    Pool &pool = caller.worker->pool;
    // Behind a closed gate, only a job that is running already may bring others in with it.
    const Caller *gate = pool.queue().gate_owner();
    return gate == &caller || (gate != nullptr && caller.runs_work_of(pool) == 0) ? nullptr : &pool;
}

bool run_job_of(Group &group, Pool &pool) { return run_one(group.find_share(pool)); }

int wait_for_group(Group &group, sys::Deadline deadline) {
    if (Caller::self().jobs_of(group) != 0) return EDEADLK;
    if (deadline.is_forever() && run_stashed(group)) return 0;
    return help_and_wait(group, deadline, 0, nullptr);
}

int wait_for_group_regardless(Group &group) {
    const std::uint64_t own = Caller::self().jobs_of(group);
    const Group::Walk walk(group);
    Share *way_out = nullptr;
    for (bool warned = false; help_and_wait(group, sys::Deadline::forever(), own, &way_out) != 0;) {
        bool ran = run_one(std::exchange(way_out, nullptr), true);
        for (Share *share = walk.first(); share != nullptr; share = share->next) {
            while (run_one(share)) ran = true;
        }
        if (ran || std::exchange(warned, true)) continue;
        sys::log(THRMGR_LOG_ERROR, "thrmgr_group_waitforall: the group's jobs wait for the caller");
    }
    return own != 0 ? EDEADLK : 0;
}

} // namespace thrmgr
