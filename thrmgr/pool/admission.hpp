// Letting jobs into a pool that is full: the lines that producers wait in, and what a worker does
// when it would be waiting for itself.
//
// Newcomers may pass the line, since a running thread is far cheaper than a woken one. But once the
// first in line has waited for a millisecond, the next free place is kept for it.
#pragma once

#include "pool/wait.hpp"
#include "pool/worker.hpp"

namespace thrmgr {

class Admission {
public:
    explicit Admission(Pool &pool) : pool_(pool) {}

    // Accepts at least one job and returns 0, or returns why not. `first_try` is what the queue
    // has just answered.
    int admit(Submission &submission, sys::Deadline &deadline, int first_try);

    void wake_first_in_line();
    // For a change that may refuse some of them.
    void wake_all();
    // For a change that may leave the pool's own workers with nobody to make room for them.
    void wake_workers();

    [[nodiscard]] std::uint64_t refused() const { return refused_.load(std::memory_order_relaxed); }

    // Keeps the pool, and holds up its destroy, while a producer is in a call that may wait. The
    // destroyer is then free to release what that call still reads, such as the job's group.
    class Visit {
    public:
        explicit Visit(Pool &pool);
        ~Visit();
        Visit(const Visit &) = delete;
        Visit &operator=(const Visit &) = delete;

    private:
        Pool &pool_;
    };
    void wait_for_visitors();
    [[nodiscard]] bool has_visitors() const;

    // Marks a worker, for a while, as one that makes no room.
    class Stall {
    public:
        enum Cause { blocked, running_unqueued };
        Stall(Worker &worker, Cause cause);
        ~Stall();
        Stall(const Stall &) = delete;
        Stall &operator=(const Stall &) = delete;

    private:
        void count(int step);

        Worker &worker_;
        Cause cause_;
    };

    // Marks the place of a job that a thread from outside runs. The pool is not told when that
    // thread blocks, so its workers must not count on the place coming free.
    class Guest {
    public:
        explicit Guest(Admission &admission);
        ~Guest();
        Guest(const Guest &) = delete;
        Guest &operator=(const Guest &) = delete;

    private:
        Admission &admission_;
    };

private:
    class Waiter;
    struct Place {
        sys::Links<Place> links;
        sys::Links<Place> worker_links;
        Atomic<bool> first{false};
        Atomic<bool> refilled{false}; // a producer has found the pool full since it became first
    };

    using Fronts = PerLane<const Place *>;

    static void wake(Fronts fronts);
    int try_admit(Submission &submission, sys::Deadline &deadline, int first_try);
    int offer(Submission &submission, Queue::Offer how);
    bool others_can_make_room(Worker &worker, thrmgr_lane_t lane, bool behind_others = false);
    void add_load(std::int64_t blocked, std::int64_t stalled);
    int overflow(Submission &submission, Worker &worker);

    Pool &pool_;
    sys::Mutex mutex_;
    PerLane<sys::List<Place>> lines_ GUARDED_BY(mutex_);
    sys::List<Place, &Place::worker_links> waiting_workers_ GUARDED_BY(mutex_);

    // These spare an idle worker the mutex. A waiter that one of them misses polls before long.
    Atomic<int> waiting_{0};
    Atomic<int> workers_waiting_{0};

    // Sums over workers and guests; see Load.
    Atomic<std::int64_t> blocked_{0};
    Atomic<std::int64_t> stalled_{0}; // blocked, or running a job outside the bound
    Atomic<std::uint64_t> refused_{0};
    Atomic<int> visitors_{0}; // plus kAwaited once a destroy waits for them
};

} // namespace thrmgr
