#include "pool/queue.hpp"

namespace thrmgr {

Queue::Queue(int limit, const Pace &pace, State state)
    : state_(state),
      limit_(limit),
      bulk_limit_(std::max(1, limit / 2)),
      pace_(pace),
      discarding_(state == State::discarding) {}

int Queue::offer(Task &task, Offer &how) {
    const Guard guard(tail_lock_);
    if (state_ == State::stopped) return ESHUTDOWN;
    how.uncovered = cover_ == Cover::none;
    if (how.uncovered && !how.summoning) return kUncovered;
    task.ticket = lanes_[THRMGR_SINGLE].tail();
    task.links.next = arrivals_.load(std::memory_order_relaxed);
    // Pairs with the acquire in collect_arrivals, which is the only thing that can make this retry.
    while (!arrivals_.compare_exchange_weak(task.links.next, &task, std::memory_order_release,
                                            std::memory_order_relaxed)) {
    }
    return 0;
}

void Queue::withdraw(Task &task) {
    const Guard guard(head_lock_);
    refresh_single();
    tasks_.remove(task);
    --unfinished_;
}

void Queue::collect_arrivals() {
    Task *newest = arrivals_.exchange(nullptr, std::memory_order_acquire);
    Task *oldest = nullptr;
    while (newest != nullptr) {
        Task *older = std::exchange(newest->links.next, oldest);
        ++unfinished_;
        oldest = std::exchange(newest, older);
    }
    while (oldest != nullptr) tasks_.push_back(*std::exchange(oldest, oldest->links.next));
}

int Queue::check(const Submission &submission) {
    const Guard guard(tail_lock_);
    return refusal(submission);
}

std::int64_t Queue::fresh_room(thrmgr_lane_t lane, Entry entry) {
    known_released_ = released_.read();
    if (lane == THRMGR_BULK || starving_[THRMGR_BULK])
        known_bulk_removed_ = lanes_[THRMGR_BULK].removed();
    std::int64_t total = known_total_room();
    std::int64_t bulk = known_bulk_room();

    // A newcomer yields to any starving producer, and the first in line to one that starved
    // earlier.
    const auto yields_to = [&](thrmgr_lane_t other) REQUIRES(tail_lock_) {
        return starving_[other] &&
               (entry == Entry::newcomer ||
                (other != lane && (!starving_[lane] || starved_first_ == other)));
    };
    if (yields_to(THRMGR_SINGLE)) --total;
    // A bulk producer that its own lane's limit holds back has no use for a place yet.
    if (yields_to(THRMGR_BULK) && bulk > 0) {
        --total;
        --bulk;
    }
    return lane == THRMGR_BULK ? std::min(total, bulk) : total;
}

bool Queue::extend(Lane &lane) {
    if (lane.advance()) return true;
    const Guard guard(head_lock_);
    if (!lane.extend()) return false;
    // Extending moved the known tail, and the head's counts are at hand anyway.
    refresh_single();
    known_released_ = released_.read();
    return true;
}

bool Queue::watch_room(thrmgr_lane_t lane, Need need) {
    const Guard tail(tail_lock_);
    const Guard head(head_lock_);
    close_stashes();
    if (need == Need::starving && !starving_[lane]) {
        if (!starving_[1 - lane]) starved_first_ = lane;
        starving_[lane] = true;
    }
    const std::int64_t room = std::max<std::int64_t>(0, fresh_room(lane, Entry::first_in_line));
    const bool by_bulk_limit = lane == THRMGR_BULK && known_bulk_room() <= room;
    const std::uint64_t bulk_removed = lanes_[THRMGR_BULK].removed();
    const auto queued = static_cast<std::int64_t>(
        by_bulk_limit ? lanes_[THRMGR_BULK].pushed() - bulk_removed : admitted_ - taken());
    if (room > 0 && (need != Need::much_room || room >= queued)) return false;

    // One wake then pays for half a queue of submits, while the other half keeps the workers busy.
    const auto enough = static_cast<std::uint64_t>(
        need == Need::starving ? 1 : std::max<std::int64_t>(1, (queued - room) / 2));
    if (by_bulk_limit) {
        alarm_at_bulk_removed_ = std::min(alarm_at_bulk_removed_, bulk_removed + enough);
    } else {
        alarm_at_released_ = std::min(alarm_at_released_, released_.read() + enough);
    }
    watches_ |= kRoomAlarm;
    return true;
}

void Queue::end_starving(thrmgr_lane_t lane) {
    const Guard guard(tail_lock_);
    starving_[lane] = false;
    starved_first_ = kLanes[1 - lane];
}

Queue::Outlook Queue::outlook(thrmgr_lane_t lane) {
    const Guard tail(tail_lock_);
    const Guard head(head_lock_);
    close_stashes();
    known_released_ = released_.read();
    known_bulk_removed_ = lanes_[THRMGR_BULK].removed();
    return {known_total_room() > 0 && (lane != THRMGR_BULK || known_bulk_room() > 0),
            admitted_ != taken(), static_cast<int>(taken() - known_released_)};
}

void Queue::hand_in_rare(Turn &turn) {
    switch (turn.kind) {
    case Turn::Kind::task_again:
        refresh_single();
        turn.task->ticket = lanes_[THRMGR_SINGLE].known_tail();
        tasks_.push_back(*turn.task);
        ++unfinished_;
        [[fallthrough]];
    case Turn::Kind::task:
        --active_;
        break;
    case Turn::Kind::guest_job:
        --active_;
        [[fallthrough]];
    case Turn::Kind::helped_job:
        released_.add(1);
        break;
    case Turn::Kind::unqueued_job:
        ++unqueued_completed_;
        break;
    default:
        --dropping_;
    }
}

unsigned Queue::due_alarms(bool out_of_work) {
    unsigned due = 0;
    const bool some_room = out_of_work && active_ < limit_;
    if (some_room || room_is_due(0)) {
        due |= kRoomAlarm;
        alarm_at_released_ = alarm_at_bulk_removed_ = kUnwatched;
    }
    if ((watches_ & kQuietAlarm) != 0 && is_quiet()) {
        due |= kQuietAlarm;
        ++quiet_spells_;
    }
    if (active_ <= 1) due |= kAloneAlarm;
    due &= watches_;
    watches_ &= ~due;
    return due;
}

bool Queue::take_from(Share &share, Turn::Kind kind, bool through_gate, Turn &turn) {
    const Guard tail(tail_lock_);
    const Guard head(head_lock_);
    const Caller *owner = gate_owner();
    if (!through_gate && owner != nullptr && owner != &Caller::self()) return false;
    for (Lane &lane : lanes_) {
        const Ticket ticket = lane.oldest_of(share);
        if (ticket == 0) continue;
        turn.job = lane.take(ticket);
        refresh_single();
        start(turn, kind);
        turn.ended_in = nullptr;
        turn.alarms = watches_ != 0 ? due_alarms(false) : 0;
        return true;
    }
    return false;
}

bool Queue::has_job_of(Share &share, bool watch) {
    const Guard tail(tail_lock_);
    const Guard head(head_lock_);
    close_stashes();
    if (lanes_[0].oldest_of(share) != 0 || lanes_[1].oldest_of(share) != 0) return true;
    if (watch) share.helper_waits.store(true, std::memory_order_relaxed);
    return false;
}

void Queue::set_cover(Cover cover) {
    const Guard guard(tail_lock_);
    cover_ = cover;
}

bool Queue::claim_lookout() {
    const Guard guard(tail_lock_);
    if (cover_ != Cover::none) return false;
    cover_ = Cover::lookout;
    return true;
}

bool Queue::uncover_unless_work(bool spare_lookout) {
    const Guard tail(tail_lock_);
    const Guard head(head_lock_);
    close_stashes();
    if (can_start()) return true;
    if (!spare_lookout || cover_ != Cover::lookout) cover_ = Cover::none;
    return false;
}

bool Queue::has_queued() {
    const Guard tail(tail_lock_);
    const Guard head(head_lock_);
    close_stashes();
    return any_queued();
}

void Queue::set_surplus(bool surplus) {
    const Guard guard(head_lock_);
    surplus_ = surplus;
}

void Queue::trim(bool keep_spares) {
    const Guard tail(tail_lock_);
    const Guard head(head_lock_);
    for (Lane &lane : lanes_) lane.trim(keep_spares);
    refresh_single();
}

void Queue::forget(const Atomic<bool> &still_queued) {
    const Guard tail(tail_lock_);
    const Guard head(head_lock_);
    if (!still_queued.load(std::memory_order_relaxed)) return;
    for (Lane &lane : lanes_) lane.forget(&still_queued);
}

void Queue::close(State state) {
    const Guard tail(tail_lock_);
    const Guard head(head_lock_);
    close_stashes();
    state_ = std::max(state_, state);
}

Queue::State Queue::state() {
    const Guard guard(tail_lock_);
    return state_;
}

unsigned Queue::remove_for_drop(Share *share, Doomed &doomed) {
    const Guard tail(tail_lock_);
    const Guard head(head_lock_);
    close_stashes();
    if (share != nullptr && share->group->kind() == Group::Kind::classic) return 0;
    if (share == nullptr) {
        state_ = std::max(state_, State::discarding);
        discarding_.store(true, std::memory_order_release);
    }
    for (Lane &lane : lanes_) {
        Ticket ticket = 0;
        while ((ticket = share != nullptr ? lane.oldest_of(*share) : lane.next_droppable(ticket)) !=
                   0 &&
               doomed.make_room()) {
            doomed.add(lane.take(ticket));
            // The place is free at once, so that a drop may submit; only a drain waits for the
            // drop.
            released_.add(1);
            ++dropped_;
            ++dropping_;
        }
        if (ticket == 0) lane.trim();
    }
    refresh_single();
    return due_alarms(true);
}

bool Queue::withdraw_newest(Share &share, Turn &turn) {
    const Guard tail(tail_lock_);
    const Guard head(head_lock_);
    const Ticket ticket = lanes_[THRMGR_SINGLE].unchain_newest(share);
    if (ticket == 0) return false;
    turn.job = lanes_[THRMGR_SINGLE].take(ticket);
    turn.kind = Turn::Kind::dropped_job;
    turn.group = share.group;
    refresh_single();
    released_.add(1);
    ++dropped_;
    ++dropping_;
    return true;
}

// A task is counted before it is excused, so the sum is never too low.
void Queue::add_unfinished(int step) {
    const Guard guard(head_lock_);
    refresh_single();
    unfinished_ += step;
}

bool Queue::is_quiet() {
    if (active_ + unfinished_ != 0 || dropping_ != 0) return false;
    refresh_single();
    return active_ + unfinished_ == 0 && !lanes_[THRMGR_SINGLE].knows_of_job() && !bulk_has_work();
}

bool Queue::watch_quiet(std::uint64_t &since) {
    const Guard guard(head_lock_);
    if (is_quiet() || (since != 0 && since != quiet_spells_)) return true;
    since = quiet_spells_;
    watches_ |= kQuietAlarm;
    return false;
}

bool Queue::close_gate(const Caller &owner) {
    const Guard guard(head_lock_);
    if (gate_owner() != nullptr) return false;
    gate_owner_.store(&owner, std::memory_order_relaxed);
    return true;
}

void Queue::open_gate() {
    const Guard guard(head_lock_);
    gate_owner_.store(nullptr, std::memory_order_relaxed);
}

bool Queue::watch_alone(int own) {
    const Guard guard(head_lock_);
    if (active_ <= own) return true;
    watches_ |= kAloneAlarm;
    return false;
}

Queue::Census Queue::census() {
    const Guard tail(tail_lock_);
    const Guard head(head_lock_);
    close_stashes();
    const Nanos now = sys::now();
    const std::uint64_t released = released_.read();
    return {.lanes = {lanes_[0].waits(now), lanes_[1].waits(now)},
            .accepted = admitted_ + unqueued_,
            .completed = released - dropped_ + unqueued_completed_,
            .dropped = dropped_,
            .running = static_cast<int>(taken() - released),
            .active = active_};
}

bool Queue::unlock_after_fork() {
    const bool is_whole = !tail_lock_.is_held() && !head_lock_.is_held();
    std::construct_at(&tail_lock_);
    std::construct_at(&head_lock_);
    return is_whole;
}

} // namespace thrmgr
