// A pool's threads: starting, waking, resting and retiring them, all under one mutex.
//
// It keeps one promise: while there is work to start and a worker could be woken or started, some
// worker is the lookout. See protocol.md.
#pragma once

#include "pool/wait.hpp"
#include "pool/worker.hpp"

namespace thrmgr {

class Workforce {
public:
    struct Census {
        int live, min_threads, max_threads;
        bool can_grow;
        std::uint64_t started, reaped;
    };

    Workforce(Pool &pool, int min_threads, int max_threads);
    ~Workforce();
    Workforce(const Workforce &) = delete;
    Workforce &operator=(const Workforce &) = delete;

    // ---- Any thread

    // Offers a Submission or a Task for which the queue has no cover, and summons a worker.
    template <typename Work>
    int offer_and_summon(Work &work, Queue::Offer how) {
        return summon_for([&](Queue::Offer &now) { return queue_.offer(work, now); }, how);
    }

    // The same for work that makes its own offer, under a lock of its own.
    template <typename Offer>
    int summon_for(Offer offer, Queue::Offer how) {
        Summons summons(pool_);
        const Guard guard(mutex_);
        if (const int error = ensure_worker(summons)) return error;
        how.summoning = true;
        const int result = offer(how);
        if (result == 0 && how.uncovered) summon(summons);
        return result;
    }

    // Summons a worker if there is work, and otherwise lifts the cover.
    void cover_work();

    // Tries again to start a worker, if the last try failed.
    void retry_start();

    // Returns 0, ESHUTDOWN, ENOMEM or kNoThread.
    int resize(int min_threads, int max_threads);

    // Makes every worker exit once there is no work.
    void dismiss();
    void join_all();

    [[nodiscard]] Census census();

    // Could a worker ever start queued work? See Wait::can_end.
    bool can_start_work(WaitGraph &graph);

    template <typename Visit>
    void for_each_activity(Visit visit) {
        const Guard guard(mutex_);
        for (Worker &worker : workers_) visit(worker.activity);
    }

    [[nodiscard]] Distributions timings();

    // ---- Workers

    void report_for_duty(Worker &worker);

    // As cover_work, for a lookout that has taken work and stood down. The worker may come back
    // with an empty turn, and as the lookout again.
    void replace_lookout(Worker &worker);

    // Only one worker spins at a time.
    bool begin_spinning() { return !spinner_.exchange(true, std::memory_order_relaxed); }
    void end_spinning() { spinner_.store(false, std::memory_order_relaxed); }
    [[nodiscard]] bool is_shrinking() const { return shrinking_.load(std::memory_order_relaxed); }

    // Returns when there may be work, with the time at which it came; or kNever, to retire.
    // This and report_for_duty may fill the worker's turn.
    Nanos sleep(Worker &worker);

    // Takes a retiring worker off the books. False if it is needed after all. An `exiting` one
    // stays only if none can replace it.
    bool leave(Worker &worker, bool exiting);
    // For a worker that has left, once its thread has no code of the host's left to run.
    void finish_exit(Worker &worker);

    // Frees the workers of threads that a fork left behind. Returns their references to the pool.
    std::int64_t abandon_after_fork();

private:
    // What summoning leaves to be done once the mutex is free: a worker signalled under it would
    // wake only to block on it, and the log hook is user code.
    class Summons {
    public:
        explicit Summons(Pool &pool) : pool_(pool) {}
        ~Summons();
        Summons(const Summons &) = delete;
        Summons &operator=(const Summons &) = delete;

        Worker *to_signal = nullptr;
        int start_error = 0;

    private:
        Pool &pool_;
    };

    int ensure_worker(Summons &summons) REQUIRES(mutex_);
    void summon(Summons &summons) REQUIRES(mutex_);
    int start_worker(bool as_lookout) REQUIRES(mutex_);
    void call(Worker &worker) REQUIRES(mutex_);
    void call_all() REQUIRES(mutex_);
    void take_post(Worker &worker) REQUIRES(mutex_);
    void stand_by(Worker &worker) REQUIRES(mutex_);
    Nanos retire(Worker &worker) REQUIRES(mutex_);
    void note_surplus() REQUIRES(mutex_);
    [[nodiscard]] int staying() const REQUIRES(mutex_) { return live_ - leaving_; }
    // Workers that are running jobs or looking for them.
    [[nodiscard]] int awake() const REQUIRES(mutex_) {
        return staying() - starting_ - idle_count_ - (standby_ != nullptr ? 1 : 0);
    }

    Pool &pool_;
    Queue &queue_;

    sys::Mutex mutex_;
    int min_threads_ GUARDED_BY(mutex_);
    int max_threads_ GUARDED_BY(mutex_);
    int live_ GUARDED_BY(mutex_) = 0;
    int starting_ GUARDED_BY(mutex_) = 0;
    int leaving_ GUARDED_BY(mutex_) = 0;
    int idle_count_ GUARDED_BY(mutex_) = 0;
    bool dismissed_ GUARDED_BY(mutex_) = false;
    bool start_failed_ GUARDED_BY(mutex_) = false;
    sys::List<Worker> workers_ GUARDED_BY(mutex_);
    sys::List<Worker> exiting_ GUARDED_BY(mutex_); // between leave and finish_exit
    Distributions timings_of_departed_ GUARDED_BY(mutex_);
    sys::List<Worker, &Worker::idle_links> idle_ GUARDED_BY(mutex_); // most recently idle last
    Worker *standby_ GUARDED_BY(mutex_) = nullptr;                   // see stand_by
    Worker *summoner_ GUARDED_BY(mutex_) = nullptr;                  // see replace_lookout
    sys::Thread last_to_leave_ GUARDED_BY(mutex_);
    std::uint64_t started_ GUARDED_BY(mutex_) = 0;

    // Hints: a wrong value costs some spinning.
    alignas(sys::kApart) Atomic<bool> spinner_{false};
    Atomic<bool> shrinking_{false};
};

} // namespace thrmgr
