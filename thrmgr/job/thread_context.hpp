// What the library knows of the calling thread: whose worker it is, and the work on its stack.
#pragma once

#include <span>

#include "job/activity.hpp"
#include "job/job.hpp"
#include "job/timings.hpp"
#include "sys/spin.hpp"
#include "sys/thread.hpp"

namespace thrmgr {

// A job that has been taken out of its queue to be dropped.
struct DroppedJob {
    Job job;
    PoolIdentity *pool;
};

// One call of user code on a thread's stack. See JobScope.
struct ScopeRecord {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the label is filled only if used
    ScopeRecord(PoolIdentity &owner, RunningJob *work) : pool(owner), job(work) {}

    PoolIdentity &pool;
    RunningJob *job;                      // null in a drop
    std::span<const DroppedJob> dropping; // in a drop: its job, and those that follow it
    ScopeRecord *outer = nullptr;
    std::uintptr_t stack_position = sys::StackGauge::position();
    Label label;
};

// A thread's request for exclusive mode, or its hold of it.
struct ExclusiveHold {
    // Ends the mode, and takes the hold out of its thread's list.
    virtual void end() = 0;

    PoolIdentity *pool = nullptr;
    const ScopeRecord *begun_in = nullptr;
    ExclusiveHold *next = nullptr;

protected:
    ~ExclusiveHold() = default;
};

// The part of a worker that its jobs write to. Other threads read `activity` and `timings`.
struct WorkerContext {
    Activity activity;
    Timings timings;
    sys::StackGauge stack;
    // To its pool, kept from groups that it has freed for those that it makes, since the pool's
    // count is on a cache line that all workers share.
    int spare_references = 0;
    bool has_served_watch = false; // since it last ran out of work
    Load counted_as_stalled;       // see Stall
};

// Its address is the thread's identity. It starts zeroed. Another thread reads it only while this
// one sleeps in the wait graph.
struct ThreadContext {
    static ThreadContext &self() { return sys::per_thread<ThreadContext>(); }

    [[nodiscard]] bool works_for(const PoolIdentity &pool) const { return employer == &pool; }

    // Null outside a job, and in a drop.
    [[nodiscard]] RunningJob *current_job() const {
        return scope != nullptr ? scope->job : nullptr;
    }

    // The innermost of the running jobs, events and callbacks that match, or null.
    template <typename Match>
    [[nodiscard]] RunningJob *find_job(const PoolIdentity &pool, Match matches) const {
        for (const ScopeRecord *each = scope; each != nullptr; each = each->outer) {
            if (&each->pool == &pool && each->job != nullptr && matches(*each->job))
                return each->job;
        }
        return nullptr;
    }
    [[nodiscard]] bool runs_work_of(const PoolIdentity &pool) const {
        return find_job(pool, [](const RunningJob &) { return true; }) != nullptr;
    }

    // Calls `visit` once for each hold that the thread has on a resource.
    template <typename Visit>
    void for_each_hold(Visit visit) const {
        if (employer != nullptr) visit(employer->resources.workers);
        for (const ExclusiveHold *hold = exclusives; hold != nullptr; hold = hold->next)
            visit(hold->pool->resources.exclusive);
        for (const ScopeRecord *each = scope; each != nullptr; each = each->outer) {
            for (const DroppedJob &dropped : each->dropping) {
                visit(dropped.pool->resources.drops);
                if (GroupIdentity *group = dropped.job.group()) visit(group->jobs);
            }
            const RunningJob *job = each->job;
            if (job == nullptr) continue;
            visit(each->pool.resources.running);
            if (job->awaited) visit(each->pool.resources.awaited);
            if (job->holds_slot) visit(each->pool.resources.slots);
            if (job->group != nullptr) visit(job->group->jobs);
            if (job->queue != nullptr) visit(job->queue->running);
        }
    }
    [[nodiscard]] int holds(const Resource &resource) const {
        int count = 0;
        for_each_hold([&](const Resource &held) { count += &held == &resource ? 1 : 0; });
        return count;
    }

    // The same for a group's jobs, at less cost.
    [[nodiscard]] int jobs_of(const GroupIdentity &group) const {
        int count = 0;
        for (const ScopeRecord *each = scope; each != nullptr; each = each->outer) {
            if (each->job != nullptr && each->job->group == &group) ++count;
            for (const DroppedJob &dropped : each->dropping)
                count += dropped.job.group() == &group ? 1 : 0;
        }
        return count;
    }

    // Has the innermost job been asked to stop?
    [[nodiscard]] bool is_cancelled() const;

    // Is this a worker with this much of its stack free, after one more job like the innermost?
    [[nodiscard]] bool has_stack(sys::StackGauge::Share share) const {
        return worker != nullptr && worker->stack.has_free(share, nesting_size());
    }

    WorkerContext *worker;
    PoolIdentity *employer; // the worker's pool
    ScopeRecord *scope;     // the innermost
    ExclusiveHold *exclusives;
    sys::Spinner room_spinner;
    sys::Spinner group_spinner;

private:
    [[nodiscard]] std::size_t nesting_size() const {
        return scope != nullptr ? scope->stack_position - sys::StackGauge::position() : 0;
    }
};

} // namespace thrmgr
