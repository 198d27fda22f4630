// Requests that start by priority on a pool, and completions that wait by priority for one thread.
//
// Each request puts one job in the pool, its voucher, which holds a place in the bound and a turn
// in the lane. When a voucher runs, it starts the best queued request, not always its own; when it
// is dropped, it cancels the best. The vouchers form a group, which gives waiting for them, running
// them from a waiting worker, and dropping them all.
//
// A request goes from the `accepted_` list to the `queued_` queue, to a worker, to the `ended_`
// list and to the deliverer's `completions_` queue. Requesters have one lock and workers another,
// and a list crosses between them whole. While all requests have one priority, nothing in a list
// can pass anything in the queue after it, so a list is fetched only when that queue is empty.
//
// No waiting request lacks a voucher. Count the requests that are accepted or queued, and the
// vouchers whose own request has been listed and that have yet to look at the queue:
//  - a request is listed only once its voucher is accepted, and before that voucher can find the
//    queue and the list both empty, which adds one of each;
//  - a voucher takes a request, if there is any;
//  - cancelling takes out one request and at most one voucher, under one hold of the work lock. If
//    all have left the lane already, one is spare, and may find nothing to do.
//
// An owner that cannot wait leaves the scheduler an orphan. Once its last voucher is spent, the
// deliverer ends it on the way out. That voucher and the owner each try to become the deliverer,
// and the role is given up under the lock that guards the count, so one of the three sees the end.
//
// Locks are taken in this order: the doorbell's, the work lock, the intake lock, the pool's.
// scheduler.cpp takes a request to the end of its work, and delivery.cpp from there to its done.
#pragma once

#include "pool/pool.hpp"
#include "scheduler/request.hpp"
#include "sys/beacon.hpp"
#include "sys/doorbell.hpp"
#include "sys/memory.hpp"

namespace thrmgr {

class Scheduler : public sys::Allocated {
public:
    // Returns 0, ESHUTDOWN, ENOMEM or the doorbell's error.
    static int create(Pool &pool, Scheduler *&created);

    Scheduler(const Scheduler &) = delete;
    Scheduler &operator=(const Scheduler &) = delete;

    // A stale scheduler takes only stop, destroy and disown.
    [[nodiscard]] bool is_stale() const { return vouchers_.is_stale(); }

    int request(const thrmgr_request_t &given, sys::Deadline deadline, std::uint64_t &id);
    int cancel(std::uint64_t id);

    int run();
    void stop() { beacon_.raise(kStop); }
    int fd();
    std::size_t poll();
    int destroy();
    void disown();

private:
    class Work;
    class Delivery;
    class CompletionWait;

    // Keeps the memory through a call whose own effect may let another thread, or a done, destroy
    // the scheduler. A voucher needs none, since every way to end waits for its hand-in.
    class Visit {
    public:
        explicit Visit(Scheduler &scheduler) : scheduler_(scheduler) {
            scheduler.references_.fetch_add(1, std::memory_order_relaxed);
        }
        ~Visit() { scheduler_.release(); }
        Visit(const Visit &) = delete;
        Visit &operator=(const Visit &) = delete;

    private:
        Scheduler &scheduler_;
    };

    static constexpr sys::Beacon::Flags kNews = 1;
    static constexpr sys::Beacon::Flags kStop = 2;

    // Whom a change calls for, once the lock is let go.
    struct News {
        bool for_runner = false;
        bool for_doorbell = false;
    };

    Scheduler(Pool &pool, Group &vouchers) : pool_(pool), vouchers_(vouchers) {}
    ~Scheduler();

    // Each release is acquired by the last one, so every use comes before the free.
    void release() {
        if (references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
    }

    Request *new_request(const thrmgr_request_t &given) REQUIRES(intake_lock_);
    int submit_unlocked(Request &request, sys::Deadline deadline);
    void await_spent_vouchers();
    [[nodiscard]] bool is_spent_orphan() const REQUIRES(work_lock_) {
        return spent_ == orphans_vouchers_;
    }
    // True if the caller must then call offer_to_end.
    [[nodiscard]] bool spend_voucher() REQUIRES(work_lock_) {
        ++spent_;
        return is_spent_orphan();
    }
    void list(Request &request) REQUIRES(intake_lock_);
    static void *unload(void *carried);
    static void run_voucher(void *scheduler);
    static void drop_voucher(void *scheduler);
    void fetch_accepted() REQUIRES(work_lock_);
    Request *find_unended(std::uint64_t id) REQUIRES(work_lock_);
    Request *take_best() REQUIRES(work_lock_);
    News end(Request &request, Request::State how) REQUIRES(work_lock_);
    [[nodiscard]] bool has_completions() const REQUIRES(work_lock_) {
        return deliverer_has_some_ || !ended_.empty();
    }
    void announce(News news);

    [[nodiscard]] bool is_own_work() const { return Caller::self().jobs_of(vouchers_) != 0; }
    [[nodiscard]] bool delivering_here() const {
        return deliverer_.load(std::memory_order_relaxed) == &Caller::self();
    }
    void update_doorbell();
    void set_doorbell();
    void fetch_ended();
    bool deliver_one();
    enum class Outlook : std::uint8_t { idle, completions, pending };
    Outlook watch();
    int await_news();
    void offer_to_end();
    void deliver_last();
    void abandon_after_fork();

    Pool &pool_; // the share holds the reference
    Share *share_ = nullptr;
    Group &vouchers_; // outlives an orphan that ends inside its last voucher

    // True from when two records in use differ in priority until a request finds none in use. It is
    // set before such a request is listed; being wrongly true only costs time.
    alignas(sys::kApart) Atomic<bool> priorities_differ_{false};

    alignas(sys::kApart) sys::SpinLock intake_lock_;
    bool helper_waits_ GUARDED_BY(intake_lock_) = false; // a worker in run wants the next voucher
    int usual_priority_ GUARDED_BY(intake_lock_) = 0;
    RequestList accepted_ GUARDED_BY(intake_lock_);
    RequestTable table_ GUARDED_BY(intake_lock_);

    // A request whose work runs. It lives on that thread's stack.
    struct Running {
        sys::Links<Running> links;
        const Caller *thread = &Caller::self();
    };

    alignas(sys::kApart) sys::SpinLock work_lock_;
    bool runner_waits_ GUARDED_BY(work_lock_) = false; // it is told once, and then has to ask again
    bool doorbell_wanted_ GUARDED_BY(work_lock_) = false; // until fd is called, nobody pays for it
    // May be true although `completions_` is empty, but only until the deliverer's call ends.
    bool deliverer_has_some_ GUARDED_BY(work_lock_) = false;
    // Vouchers that have done their part, and have nothing left to do but be handed in.
    std::uint64_t spent_ GUARDED_BY(work_lock_) = 0;
    // How many vouchers there have been in all, once the scheduler is an orphan.
    std::uint64_t orphans_vouchers_ GUARDED_BY(work_lock_) = UINT64_MAX;
    sys::List<Running> running_ GUARDED_BY(work_lock_);
    RequestList ended_ GUARDED_BY(work_lock_);
    RequestQueue queued_ GUARDED_BY(work_lock_);

    alignas(sys::kApart) sys::Beacon beacon_;

    // Taken before the lock, and held over the system call so that rings and clears stay in order.
    alignas(sys::kApart) sys::Mutex doorbell_mutex_;
    bool doorbell_rung_ GUARDED_BY(doorbell_mutex_) = false;
    sys::Doorbell doorbell_;

    alignas(sys::kApart) Atomic<int> references_{1};
    Atomic<const Caller *> deliverer_{nullptr};
    // The deliverer's own.
    RequestQueue completions_;
    int delivery_depth_ = 0;
    bool destroyed_ = false; // the owner's reference is gone
    bool spinning_pays_ = true;
};

} // namespace thrmgr
