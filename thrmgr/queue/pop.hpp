// Starting work and completing it. Nothing here blocks or wakes a worker.
#pragma once

#include "queue/deferred.hpp"
#include "queue/queues.hpp"

namespace thrmgr {

// Starts the front node of a queue for which Dispatcher::may_start is true.
void start_node(Queues &queues, JobQueue &queue, RunningJob &job, bool outermost, Wakeups &wakeups)
    REQUIRES(queues.head_lock);

// Starts one of the share's queued jobs. False if it has none.
bool start_job_of(Queues &queues, Share &share, RunningJob &job, bool outermost, Wakeups &wakeups)
    REQUIRES(queues.tail_lock, queues.head_lock);
bool has_job_of(Queues &queues, Share &share) REQUIRES(queues.tail_lock, queues.head_lock);

// Gives back what a node holds only while it is queued.
void leave_queue(Queues &queues, JobQueue &queue, const Node &node, Wakeups &wakeups)
    REQUIRES(queues.head_lock);

// Wakes the drains and the request for exclusive mode, if what they wait for has come about.
void wake_idle_waiters(Queues &queues, Deferred &deferred) REQUIRES(queues.head_lock);

// Completes work that was run inside another call. True if `job` now holds a follow-up, which has
// to be run and completed in its turn.
bool complete(Queues &queues, RunningJob &job, Deferred &deferred);

// Head lock. Wakes a worker that waits for room in a strand which is waiting for its turn.
void wake_helpers_of(JobQueue &queue, Wakeups &wakeups);

inline void free_slot(Capacity &capacity, FreedSlots &freed, Wakeups &wakeups) {
    if (freed.add(1)) [[unlikely]]
        capacity.line.wake_first(wakeups);
}

namespace detail {

bool end_in_queue(Queues &queues, RunningJob &job, bool may_go_on, Deferred &deferred)
    REQUIRES(queues.head_lock);

[[gnu::always_inline]] inline void start_from_fifo(Queues &queues, thrmgr_lane_t lane,
                                                   const Job &source, RunningJob &job,
                                                   bool outermost, Wakeups &wakeups)
    REQUIRES(queues.head_lock) {
    job = {.outermost = outermost};
    job.begin(source);
    if (lane == THRMGR_BULK) free_slot(queues.bulk_slots, queues.freed_bulk_slots, wakeups);
    ++queues.running_jobs;
    ++queues.unfinished;
    queues.active_threads += outermost ? 1 : 0;
}

// The group is told under the head lock, so that whoever sees a job end in its group also sees it
// end in the pool, and the other way round. True if `job` now holds a follow-up.
[[gnu::always_inline]] inline bool end(Queues &queues, RunningJob &job, bool may_go_on,
                                       Deferred &deferred) REQUIRES(queues.head_lock) {
    if (job.holds_slot) [[likely]] {
        --queues.running_jobs;
        free_slot(queues.slots, queues.freed_slots, deferred.wakeups);
    }
    queues.completed += job.is_job ? 1 : 0;
    if (job.duration != 0) [[unlikely]]
        queues.dispatcher.charge(job.is_job, job.duration);
    if (auto *group = static_cast<Group *>(job.group)) {
        if (group->end_job(deferred.wakeups).must_free) deferred.group = group;
    }
    if (job.node != nullptr && end_in_queue(queues, job, may_go_on, deferred)) [[unlikely]]
        return true;
    queues.unfinished -= job.awaited ? 1 : 0;
    queues.active_threads -= job.outermost ? 1 : 0;
    job.run = nullptr;
    return false;
}

} // namespace detail

// Gives a worker its next work. False if none may start.
[[gnu::always_inline]] inline bool pop(Queues &queues, RunningJob &job, Wakeups &wakeups)
    REQUIRES(queues.head_lock) {
    if (!queues.is_running() || queues.has_surplus) [[unlikely]]
        return false;
    const Dispatcher::Choice choice = queues.dispatcher.choose();
    if (!choice.has_work) return false;
    if (choice.queue != nullptr) {
        start_node(queues, *choice.queue, job, true, wakeups);
    } else {
        const Job &source = queues.dispatcher.fifo(choice.lane).pop();
        detail::start_from_fifo(queues, choice.lane, source, job, true, wakeups);
    }
    return true;
}

// A worker's step from one job to the next, under one hold of the head lock. `job` may be empty
// before and after. If completing makes a strand ready, popping takes one piece of work in its
// place, so no other worker has to be woken.
[[gnu::always_inline]] inline void complete_and_pop(Queues &queues, RunningJob &job,
                                                    Deferred &deferred) REQUIRES(queues.head_lock) {
    auto *previous = static_cast<JobQueue *>(job.run != nullptr ? job.queue : nullptr);
    if (job.run == nullptr || !detail::end(queues, job, true, deferred))
        pop(queues, job, deferred.wakeups);
    if (previous != nullptr) [[unlikely]]
        wake_helpers_of(*previous, deferred.wakeups);
    if (job.run == nullptr || !job.awaited) [[unlikely]]
        wake_idle_waiters(queues, deferred);
}

} // namespace thrmgr
