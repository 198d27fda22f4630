// Accepting work. Everything that can fail comes before the one moment at which it is accepted.
// Nothing here blocks or wakes a worker.
#pragma once

#include <algorithm>
#include <span>

#include "queue/queues.hpp"

namespace thrmgr {

// Work on its way in: jobs of one lane and one group for the lane's fifo, or one node for a queue.
struct Submission {
    std::span<const thrmgr_job_t> jobs{}; // accepted ones leave the front
    thrmgr_lane_t lane = THRMGR_SINGLE;
    bool classic = false;
    Share *share = nullptr;
    JobQueue *queue = nullptr;
    Node *node = nullptr; // it may be gone as soon as it is accepted
    Node::Kind kind = Node::Kind::job;

    [[nodiscard]] bool is_job() const { return kind == Node::Kind::job; }
    [[nodiscard]] Job make_job(const thrmgr_job_t &source, Nanos now) const {
        return {source.run, source.arg, source.drop, source.name, share, now};
    }
};

// How a submission asks to be let in.
struct Push {
    enum class Entry : std::uint8_t {
        newcomer,      // within the bounds, and not into a reserved slot
        first_in_line, // within the bounds
        beyond_bounds,
    };
    Entry entry = Entry::newcomer;
    // The caller will wake a worker if `needs_worker` is set. Otherwise that case is kNeedsWorker.
    bool can_wake = false;
    bool needs_worker = false;
};

// The bounds that a submission has to be within, narrowest first. Either may be null.
using Bounds = std::array<Capacity *, 2>;
inline Bounds bounds_of(Queues &queues, const Submission &submission) {
    if (submission.is_job())
        return {submission.lane == THRMGR_BULK ? &queues.bulk_slots : nullptr, &queues.slots};
    return {submission.kind == Node::Kind::event ? submission.queue->capacity() : nullptr};
}

// 0, or why it would be refused even with room. A callback that is not wanted is EALREADY.
int refusal(Queues &queues, const Submission &submission) REQUIRES(queues.tail_lock);

// Accepts the node and returns 0, or returns why not: EAGAIN if there is no room.
int try_push_node(Queues &queues, Submission &submission, Push &push);
int push_node_locked(Queues &queues, Submission &submission, Push &push, Wakeups &wakeups)
    REQUIRES(queues.tail_lock, queues.head_lock);

// Accepts one job for its submitter to run, outside the bounds.
int accept_unqueued(Queues &queues, Submission &submission, RunningJob &job);

namespace detail {

[[gnu::noinline]] int room_after_flush(Queues &queues, const Bounds &bounds, Push::Entry entry)
    REQUIRES(queues.tail_lock);
[[gnu::noinline]] bool extend(Queues &queues, Fifo &fifo) REQUIRES(queues.tail_lock);

[[gnu::always_inline]] inline int room(const Bounds &bounds, Push::Entry entry) {
    if (entry == Push::Entry::beyond_bounds) return 1;
    int least = THRMGR_QUEUE_LIMIT;
    for (Capacity *bound : bounds) {
        if (bound != nullptr)
            least = std::min(least, bound->room(entry == Push::Entry::first_in_line));
    }
    return least;
}

// False if the caller has to come back able to wake a worker.
inline bool note_need_for_worker(Queues &queues, Push &push) REQUIRES(queues.tail_lock) {
    push.needs_worker = queues.wake_state == WakeState::none;
    return !push.needs_worker || push.can_wake;
}

// The last step that can fail. False if the group is of the other kind.
[[gnu::always_inline]] inline bool join_group(const Submission &submission, std::size_t count,
                                              Wakeups &wakeups) {
    Share *share = submission.share;
    if (share == nullptr) return true;
    if (!group_of(*share).decide_kind(submission.classic)) return false;
    share->added.add(count);
    if (share->helper_waits.load(std::memory_order_relaxed)) [[unlikely]] {
        share->helper_waits.store(false, std::memory_order_relaxed);
        group_of(*share).wake_helpers(wakeups);
    }
    return true;
}

[[gnu::always_inline]] inline void take_slots(const Bounds &bounds, std::size_t count) {
    for (Capacity *bound : bounds) {
        if (bound != nullptr) bound->take(static_cast<int>(count));
    }
}

} // namespace detail

// As try_push_node, for at least one of the jobs. It is inline since every job comes this way.
[[gnu::always_inline]] inline int try_push_jobs(Queues &queues, Submission &submission,
                                                Push &push) {
    const Bounds bounds{submission.lane == THRMGR_BULK ? &queues.bulk_slots : nullptr,
                        &queues.slots};
    Fifo &fifo = queues.dispatcher.fifo(submission.lane);
    Wakeups wakeups;
    const Guard guard(queues.tail_lock);
    if (queues.phase != Phase::open) [[unlikely]]
        return ESHUTDOWN;
    if (submission.share != nullptr) {
        if (const int error = group_of(*submission.share).refusal(submission.classic)) return error;
    }
    int room = detail::room(bounds, push.entry);
    if (room <= 0 && (room = detail::room_after_flush(queues, bounds, push.entry)) <= 0)
        return EAGAIN;
    if (!detail::note_need_for_worker(queues, push)) return kNeedsWorker;
    if (fifo.writable() == 0 && !detail::extend(queues, fifo)) return ENOMEM;

    const std::size_t count =
        std::min({submission.jobs.size(), fifo.writable(), static_cast<std::size_t>(room)});
    if (!detail::join_group(submission, count, wakeups)) return kWrongKind;
    const Nanos now = sys::coarse_now(); // under the lock, so that times rise along the fifo
    for (const thrmgr_job_t &job : submission.jobs.first(count))
        fifo.push(submission.make_job(job, now), submission.classic);
    detail::take_slots(bounds, count);
    queues.accepted += count;
    fifo.publish();
    submission.jobs = submission.jobs.subspan(count);
    return 0;
}

} // namespace thrmgr
