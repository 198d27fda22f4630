// Requests that start by priority on a pool, and completions that wait by priority for one thread.
//
// Each request puts one job in the pool, its voucher, which holds a place in the bound and a turn
// in the lane. When a voucher runs, it starts the best queued request, not always its own; when it
// is dropped, it cancels the best. The vouchers form a group, which gives waiting for them, running
// them from a waiting worker, and dropping them all.
//
// No queued request lacks a voucher. Count the vouchers that are not yet redeemed and whose own
// request has been queued. Under the lock:
//  - a request is queued only after its voucher is accepted, and no later than it is redeemed,
//    which adds one of each;
//  - redeeming a voucher takes out a queued request, if there is any;
//  - cancelling takes out one request and at most one voucher. If all have left the lane already,
//    one is spare, and will find nothing to do.
//
// scheduler.cpp takes a request to the end of its work, and delivery.cpp from there to its done.
#pragma once

#include "pool/pool.hpp"
#include "scheduler/request.hpp"
#include "sys/beacon.hpp"
#include "sys/doorbell.hpp"

namespace thrmgr {

class Scheduler {
public:
    // Returns 0, ESHUTDOWN, ENOMEM or the doorbell's error.
    static int create(Pool &pool, Scheduler *&created);

    Scheduler(const Scheduler &) = delete;
    Scheduler &operator=(const Scheduler &) = delete;

    // A stale scheduler takes only stop and destroy.
    [[nodiscard]] bool is_stale() const { return vouchers_.is_stale(); }

    int request(const thrmgr_request_t &given, sys::Deadline deadline, std::uint64_t &id);
    int cancel(std::uint64_t id);

    int run();
    void stop() { beacon_.raise(kStop); }
    int fd();
    std::size_t poll();
    int destroy();

private:
    class Delivery;
    class CompletionWait;

    // Keeps the memory through a call whose own effect may let another thread, or a done, destroy
    // the scheduler. A voucher needs none, since destroy waits for the group.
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

    // What the thread in run has asked to hear of. It is told once, and then has to ask again.
    enum class Interest : std::uint8_t { nothing, completions, queued_work_too };

    // Whom a change calls for, once the lock is let go.
    struct News {
        bool for_runner = false;
        bool for_doorbell = false;
    };

    explicit Scheduler(Pool &pool) : pool_(pool) {}
    ~Scheduler() = default;

    // Each release is acquired by the last one, so every use comes before the free.
    void release() {
        if (references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
    }

    static void run_voucher(void *own);
    static void drop_voucher(void *own);
    Request *start_best(Request &own);
    void end_work(Request &request);
    void queue_if_offered(Request &request, News &news) REQUIRES(lock_);
    void redeem(Request &own, News &news) REQUIRES(lock_);
    void complete(Request &request, int status, News &news) REQUIRES(lock_);
    void announce(News news);

    [[nodiscard]] bool is_own_work() const { return Caller::self().jobs_of(vouchers_) != 0; }
    [[nodiscard]] bool delivering_here() const {
        return deliverer_.load(std::memory_order_relaxed) == &Caller::self();
    }
    void update_doorbell();
    bool deliver_one();
    enum class Outlook : std::uint8_t { idle, completions, pending };
    Outlook watch(Interest interest);
    int await_news();
    void abandon_after_fork();

    Pool &pool_; // the share holds the reference
    Share *share_ = nullptr;
    Group vouchers_; // its owner never lets go, so it does not free itself

    alignas(sys::kApart) sys::SpinLock lock_;
    Interest interest_ GUARDED_BY(lock_) = Interest::nothing;
    bool doorbell_wanted_ GUARDED_BY(lock_) = false; // until fd is called, nobody pays for it
    RequestQueue queued_ GUARDED_BY(lock_);
    sys::List<Request> running_ GUARDED_BY(lock_);
    RequestQueue completions_ GUARDED_BY(lock_);
    RequestTable table_ GUARDED_BY(lock_);

    alignas(sys::kApart) sys::Beacon beacon_;

    // Taken before the lock, and held over the system call so that rings and clears stay in order.
    alignas(sys::kApart) sys::Mutex doorbell_mutex_;
    bool doorbell_rung_ GUARDED_BY(doorbell_mutex_) = false;
    sys::Doorbell doorbell_;

    alignas(sys::kApart) Atomic<int> references_{1};
    Atomic<const Caller *> deliverer_{nullptr};
    // The deliverer's own.
    int delivery_depth_ = 0;
    bool destroyed_ = false; // the owner's reference is gone
    bool spinning_pays_ = true;
};

} // namespace thrmgr
