// A pool's threads: starting, waking, parking and retiring them, all under one mutex.
//
// It keeps one promise: while there is work that may start and a worker could be woken or started,
// one is on its way to that work. protocol.md has the proof.
#pragma once

#include "job/result.hpp"
#include "queue/push.hpp"
#include "workers/settings.hpp"
#include "workers/worker.hpp"

namespace thrmgr {

class WorkerSet {
public:
    struct Counts {
        int live, min_threads, max_threads;
        bool can_grow;
        std::uint64_t started, exited;
    };

    // A new thread runs `thread_main` with its Worker.
    WorkerSet(Queues &queues, const Settings &settings, void *(*thread_main)(void *),
              int min_threads, int max_threads);
    ~WorkerSet();
    WorkerSet(const WorkerSet &) = delete;
    WorkerSet &operator=(const WorkerSet &) = delete;

    // ---- Any thread. The caller has a reference to the pool.

    // Calls `attempt` again, after it has answered kNeedsWorker, and then wakes a worker. The first
    // worker starts before the attempt, so that a failure to start can still refuse the work.
    template <typename Attempt>
    int with_worker(Push push, Attempt attempt) {
        Unpark unpark(settings_);
        const Guard guard(mutex_);
        if (const int error = ensure_worker(unpark)) return error;
        push.can_wake = true;
        push.needs_worker = false;
        const int result = attempt(push);
        if (result == 0 && push.needs_worker) notify(unpark);
        return result;
    }

    // Wakes or starts a worker if there is work for one.
    void notify_if_work();

    // If the last try to start a worker failed, tries again, and says when to try next.
    void retry_start(Nanos &try_again);

    // Returns 0, ESHUTDOWN, ENOMEM or kNoThread.
    int resize(int min_threads, int max_threads);

    // Stops the pool, which is drained, and makes every worker exit.
    void dismiss();
    void join_all();

    [[nodiscard]] Counts counts();
    // No worker is alive or in its stop hook.
    [[nodiscard]] bool is_deserted();
    [[nodiscard]] Distributions timings();

    template <typename Visit>
    void for_each_activity(Visit visit) {
        const Guard guard(mutex_);
        for (Worker &worker : workers_) visit(worker.activity);
    }

    // ---- A worker, in the order of its life

    // Before and after its start hook, which may be slow.
    void on_starting(Worker &worker);
    void on_started(Worker &worker);

    // Only one worker spins at a time, apart from the searcher.
    bool begin_spinning() { return !has_spinner_.exchange(true, std::memory_order_relaxed); }
    void end_spinning() { has_spinner_.store(false, std::memory_order_relaxed); }

    // Sleeps until there may be work. False if the worker has left the set instead.
    bool park(Worker &worker);
    // For a thread that a job has ended. False if it has to stay, as none can replace it.
    bool leave_early(Worker &worker);
    // After its stop hook, and then once its thread has no code of the host's left to run.
    void on_stopped();
    void on_exit(Worker &worker);

    // Frees the workers of threads that a fork left behind. Returns their references to the pool.
    int abandon_after_fork();

private:
    // What notifying leaves to be done once the mutex is free: a worker signalled under it would
    // wake only to block on it, and the log hook is user code.
    class Unpark {
    public:
        explicit Unpark(const Settings &settings) : settings_(settings) {}
        ~Unpark();
        Unpark(const Unpark &) = delete;
        Unpark &operator=(const Unpark &) = delete;

        sys::Ref<Worker> worker;
        int start_error = 0;

    private:
        const Settings &settings_;
    };

    int ensure_worker(Unpark &unpark) REQUIRES(mutex_);
    int start_worker(bool as_searcher) REQUIRES(mutex_);
    void notify(Unpark &unpark) REQUIRES(mutex_);
    void notify_if_work_beyond(int on_their_way, Unpark &unpark) REQUIRES(mutex_);
    void take_off_idle_list(Worker &worker) REQUIRES(mutex_);
    void unpark_all() REQUIRES(mutex_);
    bool must_stay_awake(const Worker &worker) REQUIRES(mutex_);
    bool try_leave(Worker &worker, bool may_replace, Unpark &unpark) REQUIRES(mutex_);
    void set_wake_state(WakeState state) REQUIRES(mutex_);
    void note_surplus() REQUIRES(mutex_);

    Queues &queues_;
    const Settings &settings_;
    void *(*const thread_main_)(void *);

    sys::Mutex mutex_;
    int min_threads_ GUARDED_BY(mutex_);
    int max_threads_ GUARDED_BY(mutex_);
    int live_ GUARDED_BY(mutex_) = 0;
    int starting_ GUARDED_BY(mutex_) = 0; // live, and not yet past the start hook
    int stopping_ GUARDED_BY(mutex_) = 0; // no longer live, and not yet past the stop hook
    bool dismissed_ GUARDED_BY(mutex_) = false;
    bool start_failed_ GUARDED_BY(mutex_) = false;
    std::uint64_t started_ GUARDED_BY(mutex_) = 0;
    sys::List<Worker> workers_ GUARDED_BY(mutex_);                   // the live ones, oldest first
    sys::List<Worker, &Worker::idle_links> idle_ GUARDED_BY(mutex_); // most recently idle last
    sys::List<Worker> exiting_ GUARDED_BY(mutex_);                   // from leaving until on_exit
    sys::Thread last_to_exit_ GUARDED_BY(mutex_);
    Distributions timings_of_exited_ GUARDED_BY(mutex_);
    sys::FutexFlags joiners_wakeup_;

    alignas(sys::kApart) Atomic<bool> has_spinner_{false};
};

} // namespace thrmgr
