// The part of Queue that every job passes through, here so that it is inlined into its callers.
#pragma once

#include <algorithm>

#include "pool/queue.hpp"
#include "sys/parking.hpp"

namespace thrmgr {

inline int Queue::refusal(const Submission &submission) const {
    const Share *share = submission.share;
    if (state_ != State::open) [[unlikely]] {
        const bool is_child = share != nullptr && Caller::self().runs_work_of(share->pool()) != 0;
        if (state_ != State::finishing || !is_child) return ESHUTDOWN;
    }
    if (share == nullptr) return 0;
    if (share->group->excludes(Group::kind_of(submission))) {
        return kWrongKind;
    }
    return !submission.classic && share->group->refuses_jobs() ? ECANCELED : 0;
}

[[gnu::always_inline]] inline std::int64_t Queue::room(thrmgr_lane_t lane, Offer &how) {
    const Entry entry = how.entry;
    if (entry == Entry::beyond_bound || entry == Entry::unqueued) return 1;
    std::int64_t known = known_total_room();
    if (lane == THRMGR_BULK) known = std::min(known, known_bulk_room());
    if (known > 0 && !starving_[0] && !starving_[1]) [[likely]]
        return known;
    const std::int64_t fresh = fresh_room(lane, entry);
    if (fresh < scant_room() && pace_.has_short_jobs())
        how.pauses = std::min(scant_room(), kMostProducerPauses);
    return fresh > 0 || stashes_.empty() ? fresh : room_after_recall(lane, entry);
}

[[gnu::always_inline]] inline int Queue::admit(Submission &submission, Offer &how,
                                               bool &wake_helper) {
    if (const int error = refusal(submission)) return error;
    const std::int64_t places = room(submission.lane(), how);
    if (places <= 0) return EAGAIN;

    const bool queued = how.entry != Entry::unqueued;
    Lane &lane = lanes_[submission.lane()];
    if (queued) {
        how.uncovered = cover_ == Cover::none;
        if (how.uncovered && !how.summoning) return kUncovered;
        if (lane.writable() == 0 && !extend(lane)) return ENOMEM;
    }
    Share *share = submission.share;
    if (share != nullptr && !share->group->decide_kind(Group::kind_of(submission))) {
        return kWrongKind;
    }

    std::size_t count = 1;
    if (queued && submission.jobs.size() > 1) {
        count =
            std::min({submission.jobs.size(), lane.writable(), static_cast<std::size_t>(places)});
    }
    if (share != nullptr) share->added.add(count);
    if (queued) {
        // Read under the lock, so that times rise along the lane.
        const Nanos now = sys::coarse_now();
        for (const thrmgr_job_t &job : submission.jobs.first(count)) {
            lane.push(make_job(job, submission, now, how.still_queued));
        }
        admitted_ += count;
        // The last touch of the group: once the jobs are published, they may end and free it.
        wake_helper = share != nullptr && share->helper_waits.load(std::memory_order_relaxed);
        if (wake_helper) share->helper_waits.store(false, std::memory_order_relaxed);
        lane.publish();
    } else {
        ++unqueued_;
    }
    submission.jobs = submission.jobs.subspan(count);
    return 0;
}

[[gnu::always_inline]] inline int Queue::offer(Submission &submission, Offer &how) {
    const Group *group = submission.share != nullptr ? submission.share->group : nullptr;
    bool wake_helper = false;
    int result = 0;
    {
        const Guard guard(tail_lock_);
        result = admit(submission, how, wake_helper);
    }
    if (wake_helper) [[unlikely]]
        sys::Parking::wake(group);
    return result;
}

// The lane is read before the arrivals. A task that this misses was offered later, and so has a
// ticket at or past the known tail: no job that came after a task can start before it.
inline void Queue::refresh_single() {
    lanes_[THRMGR_SINGLE].refresh();
    if (arrivals_.load(std::memory_order_relaxed) != nullptr) collect_arrivals();
}

inline bool Queue::single_has_work() {
    const Lane &lane = lanes_[THRMGR_SINGLE];
    if (lane.knows_of_job()) return true;
    if (tasks_.empty() || tasks_.front()->ticket > lane.head()) refresh_single();
    return lane.knows_of_job() || !tasks_.empty();
}

inline bool Queue::bulk_has_work() {
    Lane &lane = lanes_[THRMGR_BULK];
    if (!lane.knows_of_job()) lane.refresh();
    return lane.knows_of_job();
}

inline void Queue::start(Turn &turn, Turn::Kind kind) {
    turn.kind = kind;
    turn.group = kind != Turn::Kind::task ? turn.job.group() : nullptr;
    if (kind != Turn::Kind::helped_job) ++active_;
}

[[gnu::always_inline]] inline bool Queue::take_next(Turn &turn) {
    const bool single = single_has_work();
    const bool bulk = bulk_has_work();
    Lane *lane = &lanes_[THRMGR_SINGLE];
    if (bulk && (!single || singles_in_row_++ == kSinglesPerBulk)) {
        singles_in_row_ = 0;
        lane = &lanes_[THRMGR_BULK];
    } else if (!single) {
        return false;
    } else if (!tasks_.empty() &&
               (!lane->knows_of_job() || tasks_.front()->ticket <= lane->front_ticket())) {
        turn.task = tasks_.front();
        tasks_.remove(*turn.task);
        --unfinished_;
        start(turn, Turn::Kind::task);
        return true;
    }
    turn.job = lane->front();
    lane->pop();
    turn.lane = lane->id();
    turn.has_follower = single != bulk && lane->knows_of_job();
    start(turn, Turn::Kind::job);
    return true;
}

inline void Queue::hand_in(Turn &turn) {
    if (turn.kind == Turn::Kind::job) [[likely]] {
        released_.add(1);
        --active_;
    } else if (turn.kind != Turn::Kind::nothing) {
        hand_in_rare(turn);
    }
    turn.kind = Turn::Kind::nothing;
}

// The group is told under the head lock, so that whoever sees a job end in its group also sees it
// end in the pool, and the other way round.
[[gnu::always_inline]] inline bool Queue::exchange(Turn &turn, bool take) {
    const Guard guard(head_lock_);
    hand_in(turn);
    Group *ended_in = std::exchange(turn.group, nullptr);
    const bool took = take && gate_owner() == nullptr && !surplus_ && take_next(turn);
    if (ended_in != nullptr) {
        if (ended_in == turn.group) {
            turn.job.share->followed_in_queue.add(1);
            ended_in = nullptr;
        } else {
            turn.news = ended_in->end_job();
        }
    }
    turn.ended_in = ended_in;
    if (take && !took) {
        exhausted_mark_.store(lanes_[0].known_tail() + lanes_[1].known_tail(),
                              std::memory_order_relaxed);
    }
    turn.alarms = watches_ != 0 ? due_alarms(take && !took) : 0;
    return took;
}

template <thrmgr_lane_t kLane>
[[gnu::always_inline]] inline bool Queue::follow(Turn &turn, Group *&group, Call &next) {
    Lane &lane = lanes_[kLane];
    const Guard guard(head_lock_);
    if (!lane.knows_of_job() || gate_owner() != nullptr || surplus_ || !tasks_.empty() ||
        (kLane == THRMGR_SINGLE ? bulk_has_work() : single_has_work()) ||
        (watches_ != 0 && room_is_due(1))) [[unlikely]] {
        return false;
    }
    const Job &job = lane.front();
    if (group != nullptr && group != job.group()) [[unlikely]]
        return false;
    if (group != nullptr) job.share->followed_in_queue.add(1);
    group = job.group();
    next = job.call();
    lane.pop();
    turn.has_follower = lane.knows_of_job();
    released_.add(1);
    return true;
}

} // namespace thrmgr
