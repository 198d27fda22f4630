// One worker thread: its loop of taking, running and looking for work.
#pragma once

#include "pool/pace.hpp"
#include "pool/queue.hpp"
#include "pool/timings.hpp"
#include "sys/thread.hpp"

namespace thrmgr {

struct alignas(sys::kApart) Worker {
    explicit Worker(Pool &owner) : pool(owner) {}

    static void *thread_main(void *worker);

    // Its thread owns it, and so does whoever is about to signal it with the workforce's mutex let
    // go.
    void retain() { owners_.fetch_add(1, std::memory_order_relaxed); }
    void release();

    // Runs one of its pool's jobs on its own thread. `group` becomes null if the job ends itself
    // there.
    // `now` and the result are coarse times, so that one job's end can be the next one's start.
    [[gnu::always_inline]] Nanos run(const Job &job, Group *&group, Nanos now,
                                     bool holds_place = true) {
        Frame frame(pool, group, job.name, &activity, now);
        frame.group_to_end = &group;
        frame.holds_place = holds_place;
        const Nanos started = activity.job_started();
        timings.queue_wait.record(started - job.queued_at);
        job.run(job.arg);
        const Nanos ended = sys::coarse_now();
        timings.run_time.record(ended - started);
        return ended;
    }

    // Its own thread's: false in a start or stop hook.
    [[nodiscard]] bool is_at_work() const { return turn.kind != Turn::Kind::nothing; }

    Pool &pool;
    Activity activity;
    Timings timings;
    Stash stash;

    // Its own thread's.
    Turn turn;
    Pace::Meter meter;
    sys::StackGauge stack;
    bool spinning_pays = false;
    bool has_served_watch = false; // since it last ran dry
    int stream_pauses = 0;
    int yielding_spins = 0; // in a row
    // To the pool, kept from groups that it freed for those that it makes, since the pool's count
    // is on a cache line that all workers share.
    std::int64_t spare_references = 0;
    unsigned turns_beside_stashes = 0;
    int blocked_depth = 0;
    int inline_depth = 0;
    std::int64_t counted_as_blocked = 0; // its parts of Admission's sums
    std::int64_t counted_as_stalled = 0;
    Atomic<bool> overflow_queued{false}; // its job beyond the bound has yet to start

    // The workforce sets it while the thread is asleep or not yet running; else its own thread's.
    bool is_lookout = false;

    // Guarded by the workforce's mutex.
    sys::Links<Worker> links;
    sys::Links<Worker> idle_links;
    sys::CondVar wakeup;
    sys::Thread thread;
    Nanos called_at = 0; // when it was taken off the idle list; 0 while it is on it
    bool starting = false;
    bool leaving = false;

private:
    void live();
    void work_shift();
    void serve();
    Nanos run_turn(Nanos now);
    void recall_stashes();
    void let_stream_gather(int streak);
    bool glance();
    bool find_work(int streak);
    bool spin(Nanos since, bool was_streaming);
    void call_hook(thrmgr_fn hook) const;
    void clock_out(bool exiting);
    void recover_from_exit() noexcept;

    Atomic<int> owners_{1};
};

} // namespace thrmgr
