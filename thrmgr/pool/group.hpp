// A group's counts and lifetime. Waiting for one and terminating one are in group_wait and cancel.
//
// Jobs are counted in by their pool's producer side and counted out here, on another cache line.
// Since the count in only rises, a stale copy of it proves that jobs remain, and the real one is
// read only when the count out catches up.
//
// A job whose thread goes straight on to another of the same share cannot be the last. Its end is
// counted in the share, as `followed`, and needs no lock of the group's.
#pragma once

#include <thrmgr/classic.h>

#include "pool/job.hpp"
#include "sys/fork.hpp"
#include "sys/memory.hpp"

namespace thrmgr {

class Group : public sys::Allocated {
public:
    enum class Kind : std::uint8_t { undecided, classic, modern };

    struct Outcomes {
        unsigned ok = 0;
        unsigned error = 0;
        unsigned total = 0;
    };

    // What is left to do after a count has changed, once every lock is let go.
    struct News {
        bool wake = false;
        bool free = false;
        bool last_reference = false;
        bool done = false; // no job is outstanding
    };

    Group();
    ~Group();
    Group(const Group &) = delete;
    Group &operator=(const Group &) = delete;

    [[nodiscard]] bool is_stale() const { return generation_.is_stale(); }

    // The acquire pairs with the release in bind.
    [[nodiscard]] Share *find_share(const Pool &pool) const {
        Share *share = shares();
        while (share != nullptr && share->bound_to.load(std::memory_order_acquire) != &pool)
            share = share->next;
        return share;
    }

    // While there is one, every share keeps its pool, even a pool that has been destroyed. The
    // caller keeps the group alive.
    class Walk {
    public:
        explicit Walk(Group &group);
        ~Walk();
        Walk(const Walk &) = delete;
        Walk &operator=(const Walk &) = delete;

        [[nodiscard]] Share *first() const { return group_.shares(); }

    private:
        Group &group_;
    };

    // A walk that never ends, for an owner that holds on to a share or its pool. Even a wait may
    // add a share, and so take over one whose pool is gone.
    void keep_pools();

    // Null if there is no memory.
    Share *share_in(Pool &pool) {
        Share *share = find_share(pool);
        return share != nullptr ? share : add_share(pool);
    }

    static Kind kind_of(const Submission &submission) {
        return submission.classic ? Kind::classic : Kind::modern;
    }
    [[nodiscard]] Kind kind() const { return kind_.load(std::memory_order_relaxed); }
    [[nodiscard]] bool excludes(Kind other) const {
        return kind() != other && kind() != Kind::undecided;
    }

    // False if the group is of the other kind.
    bool decide_kind(Kind wanted) {
        Kind seen = kind();
        return seen == wanted ||
               (seen == Kind::undecided &&
                kind_.compare_exchange_strong(seen, wanted, std::memory_order_relaxed)) ||
               seen == wanted;
    }

    // Termination has two steps. Submits are refused first, and running jobs are told only once
    // the queued ones are out, so that a worker they free cannot start one of those.
    void refuse_jobs();
    [[nodiscard]] bool refuses_jobs() const { return refusing_.load(std::memory_order_relaxed); }
    // The release pairs with the acquire below: a job that sees it sees what the terminator wrote.
    void cancel_jobs() { cancelled_.store(true, std::memory_order_release); }
    [[nodiscard]] bool is_cancelled() const { return cancelled_.load(std::memory_order_acquire); }

    // The pool is done with one job.
    [[nodiscard]] News end_job() {
        const Guard guard(lock_);
        ++ended_;
        return news();
    }

    // Counts an outcome. Gives up a reference, unless the caller is a job that has none.
    // A classic job's own report also ends it, which spares the pool a second visit.
    enum class Reporter { owner_or_other, own_job };
    [[nodiscard]] News report(int outcome, Reporter reporter) {
        const Guard guard(lock_);
        ++outcomes_.total;
        outcomes_.ok += outcome == EXIT_OK ? 1 : 0;
        outcomes_.error += outcome == EXIT_ERROR ? 1 : 0;
        if (reporter == Reporter::own_job) {
            if (kind() != Kind::classic) return {};
            ++ended_;
        }
        ++reports_;
        return news();
    }

    // Gives up a reference, with no outcome. A stale group has no job left, and is freed at once.
    void release();

    // May be called after the group is freed, unless the news says to free it.
    static void act_on(News news, Group *group) {
        if (news.wake || news.free) [[unlikely]]
            wake_or_free(news, group);
    }

    // Jobs that have not ended or, in a classic group, reported.
    [[nodiscard]] std::uint64_t outstanding();

    // The same; and the group's address is woken when that reaches 0.
    [[nodiscard]] std::uint64_t watch_outstanding();

    [[nodiscard]] Outcomes outcomes();

    // Keeps the group alive through a call during which its owner may let go.
    class Pin {
    public:
        explicit Pin(Group &group);
        ~Pin();
        Pin(const Pin &) = delete;
        Pin &operator=(const Pin &) = delete;

    private:
        Group &group_;
    };

private:
    // The list is only ever added to. The acquire pairs with the release in add_share.
    [[nodiscard]] Share *shares() const { return shares_.load(std::memory_order_acquire); }
    Share *add_share(Pool &pool);
    Share *find_disused() REQUIRES(lock_);
    static void wake_or_free(News news, Group *group);
    void recount() REQUIRES(lock_);
    std::uint64_t count_outstanding() REQUIRES(lock_);

    std::uint64_t ended() const REQUIRES(lock_) {
        std::uint64_t count = ended_;
        for (const Share *share = shares(); share != nullptr; share = share->next)
            count += share->followed_in_queue.read() + share->followed_in_stash.read();
        return count;
    }

    std::uint64_t finished() const REQUIRES(lock_) {
        return kind() == Kind::classic ? reports_ : ended();
    }

    News news() REQUIRES(lock_) {
        if (finished() < known_added_) return {};
        return news_near_end();
    }
    News news_near_end() REQUIRES(lock_);

    sys::ForkGeneration generation_;
    Atomic<Share *> shares_{nullptr};
    Atomic<Kind> kind_{Kind::undecided};
    Atomic<bool> refusing_{false};
    Atomic<bool> cancelled_{false};
    Share first_share_;

    // The end of the share keeps what follows off the producers' cache line. An over-aligned
    // allocation would cost several times a plain one.
    sys::SpinLock lock_;
    bool watched_ GUARDED_BY(lock_) = false;
    int pins_ GUARDED_BY(lock_) = 0;
    int walks_ GUARDED_BY(lock_) = 0;
    std::uint64_t known_added_ GUARDED_BY(lock_) = 0;
    std::uint64_t ended_ GUARDED_BY(lock_) = 0;
    std::uint64_t reports_ GUARDED_BY(lock_) = 0; // references given up, the owner's among them
    Outcomes outcomes_ GUARDED_BY(lock_);
};

} // namespace thrmgr
