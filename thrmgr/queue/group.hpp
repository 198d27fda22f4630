// A group's counts and lifetime. Waiting for one and terminating one are in pool/.
//
// Jobs are counted in by their pool's producers, and counted out here, on another cache line. Since
// the count in only rises, a stale copy of it proves that jobs remain, and the real one is read
// only when the count out catches up.
#pragma once

#include <thrmgr/classic.h>

#include "job/result.hpp"
#include "queue/fifo.hpp"
#include "queue/job_queue.hpp"
#include "sys/fork.hpp"

namespace thrmgr {

// The part of a group that is in one pool. It holds a reference to that pool. Once the pool is
// gone, the group may use the share for another; see Group::Walk.
struct Share : ChainedMembership, sys::Allocated {
    [[nodiscard]] PoolIdentity &owner() const { return *pool.load(std::memory_order_relaxed); }

    sys::Counter added; // under the tail lock
    // A worker sleeps until the share has a job for it. It may be true with nobody waiting. It is
    // written under the tail lock, and becomes true only while every local queue is closed.
    Atomic<bool> helper_waits{false};

    JobQueue forks{JobQueue::Kind::forks}; // what the pool's own work has submitted to the group

    Share *next = nullptr;
    const void *home = nullptr; // the worker that made it, whose local queue may hold its jobs
    sys::Counter added_locally; // under that queue's lock
};

class Group : public GroupIdentity, public sys::Allocated {
public:
    enum class Kind : std::uint8_t { undecided, classic, modern };

    struct Outcomes {
        unsigned ok = 0;
        unsigned error = 0;
        unsigned total = 0;
    };

    // What a change of the counts has brought about.
    struct Status {
        bool is_done = false; // no job is outstanding
        bool is_unreferenced = false;
        bool must_free = false; // the caller deletes the group, once it holds no lock
    };

    Group();
    ~Group();
    Group(const Group &) = delete;
    Group &operator=(const Group &) = delete;

    [[nodiscard]] bool is_stale() const { return generation_.is_stale(); }

    // ---- Shares

    // The acquire pairs with the release in bind.
    [[nodiscard]] Share *find_share(const PoolIdentity &pool) const {
        Share *share = shares();
        while (share != nullptr && share->pool.load(std::memory_order_acquire) != &pool)
            share = share->next;
        return share;
    }

    // Null if there is no memory.
    Share *share_in(PoolIdentity &pool) {
        Share *share = find_share(pool);
        return share != nullptr ? share : add_share(pool);
    }

    // Keeps the group alive through a call during which its owner may let go.
    class Pin {
    public:
        explicit Pin(Group &group) : Pin(group, 0) {}
        ~Pin();
        Pin(const Pin &) = delete;
        Pin &operator=(const Pin &) = delete;

    protected:
        Pin(Group &group, int walks);

        Group &group_;

    private:
        const int walks_;
    };

    // A pin during which every share also keeps its pool.
    class Walk : private Pin {
    public:
        explicit Walk(Group &group) : Pin(group, 1) {}

        [[nodiscard]] Share *first() const { return group_.shares(); }
    };

    // ---- Accepting jobs

    [[nodiscard]] Kind kind() const { return kind_.load(std::memory_order_relaxed); }

    // 0, or why it would refuse such a job.
    [[nodiscard]] int refusal(bool classic) const {
        if (kind() == (classic ? Kind::modern : Kind::classic)) return kWrongKind;
        return !classic && refusing_.load(std::memory_order_relaxed) ? ECANCELED : 0;
    }

    // Makes an undecided group of the job's kind. False if it is of the other kind.
    bool decide_kind(bool classic) {
        const Kind wanted = classic ? Kind::classic : Kind::modern;
        Kind seen = kind();
        if (seen == Kind::undecided &&
            kind_.compare_exchange_strong(seen, wanted, std::memory_order_relaxed)) {
            return true;
        }
        return seen == wanted;
    }

    // The first step of termination. Running jobs are told only once the queued ones are out, so
    // that a worker which they free cannot start one of those.
    void refuse_jobs();

    // ---- Ending jobs and references

    // The pool is done with one job.
    [[nodiscard]] Status end_job(Wakeups &wakeups) {
        const Guard guard(lock_);
        ++ended_;
        return status(wakeups);
    }

    // Counts an outcome and gives up a reference. A classic job's own report also ends the job. A
    // new-style job has no reference to give up. True if that was the last reference.
    bool report(int outcome, bool from_own_job);

    // Gives up a reference, with no outcome. A stale group has no job left, and is freed at once.
    void release();

    // ---- Waiting

    // Jobs that have not ended or, in a classic group, reported.
    [[nodiscard]] std::uint64_t outstanding();
    [[nodiscard]] Outcomes outcomes();

    // The waiter is woken when no more than `left_out` jobs are outstanding, or sooner.
    void add_waiter(Waiter &waiter, std::uint64_t left_out);
    void remove_waiter(Waiter &waiter);
    void wake_helpers(Wakeups &wakeups);

private:
    // The list is only ever added to. The acquire pairs with the release in add_share.
    [[nodiscard]] Share *shares() const { return shares_.load(std::memory_order_acquire); }
    Share *add_share(PoolIdentity &pool);
    Share *find_disused() REQUIRES(lock_);
    std::uint64_t count_outstanding() REQUIRES(lock_);

    [[nodiscard]] std::uint64_t finished() const REQUIRES(lock_) {
        return kind() == Kind::classic ? reports_ : ended_;
    }
    Status status(Wakeups &wakeups) REQUIRES(lock_) {
        return finished() + left_out_ < known_added_ ? Status() : status_near_end(wakeups);
    }
    Status status_near_end(Wakeups &wakeups) REQUIRES(lock_);
    template <typename Change>
    Status change(Change apply);

    sys::ForkGeneration generation_;
    Atomic<Kind> kind_{Kind::undecided};
    Atomic<bool> refusing_{false};
    Atomic<Share *> shares_{nullptr};
    Share first_share_;

    // The end of the share keeps what follows off the producers' cache line. An over-aligned
    // allocation would cost several times a plain one.
    sys::SpinLock lock_;
    std::uint64_t known_added_ GUARDED_BY(lock_) = 0;
    std::uint64_t ended_ GUARDED_BY(lock_) = 0;
    std::uint64_t reports_ GUARDED_BY(lock_) = 0;  // references given up, the owner's among them
    std::uint64_t left_out_ GUARDED_BY(lock_) = 0; // the most of any waiter
    WaiterList waiters_ GUARDED_BY(lock_);
    int pins_ GUARDED_BY(lock_) = 0;
    int walks_ GUARDED_BY(lock_) = 0;
    Outcomes outcomes_ GUARDED_BY(lock_);
};

inline Group &group_of(const Share &share) { return *static_cast<Group *>(share.group); }

} // namespace thrmgr
