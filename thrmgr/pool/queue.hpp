// A pool's two lanes, and every count that a job passes through between submit and its end.
//
// There are two spin locks. Producers take the tail lock and workers the head lock, once per job
// each, so the two sides run without touching each other's cache lines. Anything rare takes both,
// tail first, and then sees the whole queue at rest. A group's lock nests inside the head lock.
//
// The queue never blocks and never wakes anybody. It tells its caller who needs waking.
// See protocol.md for why no wake-up is missed.
#pragma once

#include <algorithm>
#include <cerrno>

#include "pool/doomed.hpp"
#include "pool/frame.hpp"
#include "pool/group.hpp"
#include "pool/lane.hpp"
#include "pool/pace.hpp"
#include "pool/stash.hpp"

namespace thrmgr {

// Results that never reach the user as they are.
constexpr int kUncovered = -2; // offer: the workforce must be told of the job
constexpr int kNoThread = -3;  // ENOMEM, for want of a thread
constexpr int kWrongKind = -4; // EINVAL, for mixing classic and new jobs in a group

// Who will see to a job that is queued now.
enum class Cover : std::uint8_t {
    none,      // nobody: its producer must summon a worker
    lookout,   // a worker that will look at the queue before it runs a job or sleeps
    saturated, // the next worker to finish, since no other could be woken or started
};

// How a job asks to be let in.
enum class Entry {
    newcomer,      // within the bound, leaving a place for each starving producer
    first_in_line, // within the bound
    beyond_bound,
    unqueued, // counted only: its submitter runs it
};

// Waits that a change in the queue may have ended. A watch is cleared when it is reported.
enum Alarm : unsigned { kRoomAlarm = 1, kQuietAlarm = 2, kAloneAlarm = 4 };

// A piece of work in one thread's hands, and what handing in the previous piece calls for.
struct Turn {
    enum class Kind : std::uint8_t {
        nothing,
        job,
        task,
        task_again,
        helped_job,   // run inside a job of the same pool
        guest_job,    // run by a thread that is not otherwise at work in the pool
        unqueued_job, // see Entry::unqueued
        dropped_job,
    };

    Kind kind = Kind::nothing;
    Group *group = nullptr; // to be told when the job ends
    Task *task = nullptr;
    Job job{};
    thrmgr_lane_t lane = THRMGR_SINGLE; // of the latest job that an exchange took
    bool has_follower = false;          // Queue::follow is worth a try after the job

    unsigned alarms = 0;
    Group *ended_in = nullptr;
    Group::News news;
};

class Queue {
public:
    enum class State : std::uint8_t { open, finishing, discarding, stopped };

    struct Census {
        PerLane<LaneWaits> lanes;
        std::uint64_t accepted, completed, dropped;
        int running; // jobs within the bound
        int active;  // threads at work
    };

    // What a thread that waits for room needs to know of the queue, all from one moment.
    struct Outlook {
        bool has_room;
        bool has_queued_job;
        int running; // jobs within the bound
    };

    Queue(int limit, const Pace &pace, State state = State::open);

    // How long a worker may leave a stream of short jobs alone: until it has half filled its lane.
    [[nodiscard]] int most_pauses(thrmgr_lane_t lane) const {
        const std::int64_t places = lane == THRMGR_BULK ? bulk_limit_ : limit_;
        return std::min(static_cast<int>(places / 2), Pace::kMostPauses);
    }

    // ---- Producers

    // Accepts at least one job and returns 0, or returns why not. With `summoning`, the caller
    // holds the workforce's mutex and will summon a worker if `uncovered` is set.
    struct Offer {
        Entry entry = Entry::newcomer;
        bool summoning = false;
        Atomic<bool> *still_queued = nullptr;
        bool uncovered = false;
        // Each look at the head's counts costs a worker a cache miss. A producer that keeps the
        // queue nearly full of short jobs should pause this long, so that its next look pays.
        int pauses = 0;
    };
    int offer(Submission &submission, Offer &how);

    // As offer, for a task. Only a stopped pool refuses one.
    int offer(Task &task, Offer &how);

    // Takes out a task that is queued. The caller sees to the alarms.
    void withdraw(Task &task);

    // 0, or why the jobs would be refused even with room.
    int check(const Submission &submission);

    // Asks for kRoomAlarm: at the first free place if `starving`, which also reserves that place,
    // and otherwise when many are free. False if there is room already, or with `much_room`, if
    // there is no less room than queued jobs.
    enum class Need { much_room, any_room, starving };
    bool watch_room(thrmgr_lane_t lane, Need need);
    void end_starving(thrmgr_lane_t lane);

    Outlook outlook(thrmgr_lane_t lane);

    // ---- Workers

    // Hands in the turn's work and, if `take`, replaces it with the next. False if there is none.
    bool exchange(Turn &turn, bool take);

    // A cheaper exchange, of the turn's job for the next in the same lane. `group` is the one to be
    // told of the end, of the one job before the call and of the other after it. Returns false,
    // with the turn as it was, if exchange would take anything else or have anybody to wake.
    template <thrmgr_lane_t kLane>
    bool follow(Turn &turn, Group *&group, Call &next);

    // Takes the share's oldest job, as the given kind. Another thread's gate stops it, unless told.
    bool take_from(Share &share, Turn::Kind kind, bool through_gate, Turn &turn);
    // If not, and with `watch`, the group's address is woken when one is queued.
    bool has_job_of(Share &share, bool watch);

    // Recalls the stash and opens it anew, if the pool has room to spare and no worker would have
    // to be summoned. Until it is recalled, its owner must be running a job of this pool.
    bool lend_to(Stash &stash);
    void recall(Stash &stash);
    void recall_all();
    // It may be out of date. Sleeping rests on uncover_unless_work, which does not use it.
    [[nodiscard]] bool may_have_stashes() const {
        return open_stashes_.load(std::memory_order_relaxed) != 0;
    }

    // For spinning without a lock: the mark changes when work arrives.
    [[nodiscard]] std::uint64_t arrival_mark() const {
        return lanes_[0].published() + lanes_[1].published() +
               (arrivals_.load(std::memory_order_relaxed) != nullptr || may_have_stashes() ? 1 : 0);
    }
    // The mark as of this thread's last fruitless exchange, or later.
    [[nodiscard]] std::uint64_t exhausted_mark() const {
        return exhausted_mark_.load(std::memory_order_relaxed);
    }

    void set_cover(Cover cover);
    // Makes the caller the lookout if there is no cover.
    bool claim_lookout();
    // True, and nothing changes, if there is work to start. Otherwise the cover is lifted, unless
    // it is a lookout and `spare_lookout` says to leave that.
    bool uncover_unless_work(bool spare_lookout = false);
    // Even behind a closed gate.
    [[nodiscard]] bool has_queued();

    // While set, exchange gives no work, so that workers come to the workforce to be retired.
    void set_surplus(bool surplus);

    void trim(bool keep_spares);
    void forget(const Atomic<bool> &still_queued);

    // ---- Closing, cancelling, draining, exclusive mode

    // The state only moves forward.
    void close(State state);
    [[nodiscard]] State state();

    // Takes out the share's queued jobs. With none given, it closes the queue, takes out all but
    // classic jobs and sets is_discarding, all in one step. Returns the alarms.
    unsigned remove_for_drop(Share *share, Doomed &doomed);
    // The acquire pairs with the release there: a job that sees it sees what the closer wrote.
    [[nodiscard]] bool is_discarding() const { return discarding_.load(std::memory_order_acquire); }

    // Takes the share's newest job out of the single lane, as a dropped one that the caller is to
    // hand in. False if there is none.
    bool withdraw_newest(Share &share, Turn &turn);

    // True if nothing is queued, running or being dropped, or if that has been so since the call
    // that set `since`. Otherwise asks for kQuietAlarm.
    bool watch_quiet(std::uint64_t &since);

    // Adds to the work that keeps the queue from being quiet, or with -1 excuses a task from it.
    void add_unfinished(int step);

    // While the gate has an owner, exchange gives no work. False if it has one already.
    bool close_gate(const Caller &owner);
    void open_gate();
    [[nodiscard]] const Caller *gate_owner() const {
        return gate_owner_.load(std::memory_order_relaxed);
    }

    // True if no more than `own` threads are at work. Otherwise asks for kAloneAlarm.
    bool watch_alone(int own);

    [[nodiscard]] Census census();

    // False if a thread that is gone held a lock, so that the lanes may be half changed.
    bool unlock_after_fork();

private:
    static constexpr std::uint64_t kUnwatched = UINT64_MAX;
    static constexpr int kSinglesPerBulk = 4;
    static constexpr int kScantShare = 8;
    static constexpr int kMostProducerPauses = 128;

    [[nodiscard]] int scant_room() const { return static_cast<int>(limit_ / kScantShare); }
    int refusal(const Submission &submission) const REQUIRES(tail_lock_);
    std::int64_t room(thrmgr_lane_t lane, Offer &how) REQUIRES(tail_lock_);
    std::int64_t fresh_room(thrmgr_lane_t lane, Entry entry) REQUIRES(tail_lock_);
    std::int64_t known_total_room() const REQUIRES(tail_lock_) {
        return limit_ - static_cast<std::int64_t>(admitted_ - known_released_);
    }
    std::int64_t known_bulk_room() const REQUIRES(tail_lock_) {
        return bulk_limit_ -
               static_cast<std::int64_t>(lanes_[THRMGR_BULK].pushed() - known_bulk_removed_);
    }
    std::uint64_t taken() const REQUIRES(tail_lock_) {
        return lanes_[0].removed() + lanes_[1].removed() + taken_from_stashes_;
    }
    bool extend(Lane &lane) REQUIRES(tail_lock_);
    std::int64_t room_after_recall(thrmgr_lane_t lane, Entry entry) REQUIRES(tail_lock_);
    void close_stash(Stash &stash) REQUIRES(tail_lock_, head_lock_);
    void close_stashes() REQUIRES(tail_lock_, head_lock_);
    int admit(Submission &submission, Offer &how, bool &wake_helper) REQUIRES(tail_lock_);

    void hand_in(Turn &turn) REQUIRES(head_lock_);
    void hand_in_rare(Turn &turn) REQUIRES(head_lock_);
    bool take_next(Turn &turn) REQUIRES(head_lock_);
    void start(Turn &turn, Turn::Kind kind) REQUIRES(head_lock_);
    bool single_has_work() REQUIRES(head_lock_);
    bool bulk_has_work() REQUIRES(head_lock_);
    bool any_queued() REQUIRES(head_lock_) { return single_has_work() || bulk_has_work(); }
    bool can_start() REQUIRES(head_lock_) { return gate_owner() == nullptr && any_queued(); }
    bool is_quiet() REQUIRES(head_lock_);
    void refresh_single() REQUIRES(head_lock_);
    void collect_arrivals() REQUIRES(head_lock_);
    bool room_is_due(std::uint64_t after_jobs) const REQUIRES(head_lock_) {
        return released_.read() + after_jobs >= alarm_at_released_ ||
               lanes_[THRMGR_BULK].removed() + after_jobs >= alarm_at_bulk_removed_;
    }
    unsigned due_alarms(bool out_of_work) REQUIRES(head_lock_);

    PerLane<Lane> lanes_{Lane(THRMGR_SINGLE), Lane(THRMGR_BULK)};

    alignas(sys::kApart) sys::SpinLock tail_lock_;
    State state_ GUARDED_BY(tail_lock_);
    Cover cover_ GUARDED_BY(tail_lock_) = Cover::none;
    PerLane<bool> starving_ GUARDED_BY(tail_lock_){};
    thrmgr_lane_t starved_first_ GUARDED_BY(tail_lock_) = THRMGR_SINGLE;
    const std::int64_t limit_;
    const std::int64_t bulk_limit_;
    const Pace &pace_;
    std::uint64_t admitted_ GUARDED_BY(tail_lock_) = 0;
    // Copies of the head's counts. They may be too low, which only hides room until a fresh look.
    std::uint64_t known_released_ GUARDED_BY(tail_lock_) = 0;
    std::uint64_t known_bulk_removed_ GUARDED_BY(tail_lock_) = 0;
    std::uint64_t unqueued_ GUARDED_BY(tail_lock_) = 0;
    sys::List<Stash> stashes_ GUARDED_BY(tail_lock_);
    std::uint64_t taken_from_stashes_ GUARDED_BY(tail_lock_) = 0;

    // Tasks on their way from the tail to `tasks_`, newest first.
    alignas(sys::kApart) Atomic<Task *> arrivals_{nullptr};

    // Written under the head lock, and rarely.
    alignas(sys::kApart) Atomic<const Caller *> gate_owner_{nullptr};
    Atomic<int> open_stashes_{0};
    Atomic<bool> discarding_;

    alignas(sys::kApart) sys::SpinLock head_lock_;
    bool surplus_ GUARDED_BY(head_lock_) = false;
    int singles_in_row_ GUARDED_BY(head_lock_) = 0;
    int active_ GUARDED_BY(head_lock_) = 0;
    int unfinished_ GUARDED_BY(head_lock_) = 0; // the length of `tasks_`, and see add_unfinished
    unsigned watches_ GUARDED_BY(head_lock_) = 0;
    sys::Counter released_; // places in the bound that were given back
    sys::List<Task> tasks_ GUARDED_BY(head_lock_);
    Atomic<std::uint64_t> exhausted_mark_{0};
    std::uint64_t alarm_at_released_ GUARDED_BY(head_lock_) = kUnwatched;
    std::uint64_t alarm_at_bulk_removed_ GUARDED_BY(head_lock_) = kUnwatched;
    std::uint64_t dropping_ GUARDED_BY(head_lock_) = 0;
    std::uint64_t dropped_ GUARDED_BY(head_lock_) = 0;
    std::uint64_t unqueued_completed_ GUARDED_BY(head_lock_) = 0;
    std::uint64_t quiet_spells_ GUARDED_BY(head_lock_) = 1;
};

} // namespace thrmgr

#include "pool/queue_inline.hpp"
