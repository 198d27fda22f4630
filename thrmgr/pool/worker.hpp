// One worker thread: its loop of taking, running and looking for work.
#pragma once

#include "pool/pace.hpp"
#include "pool/queue.hpp"
#include "pool/timings.hpp"
#include "sys/memory.hpp"
#include "sys/thread.hpp"
#include "sys/thread_settings.hpp"

namespace thrmgr {

struct alignas(sys::kApart) Worker : sys::Allocated {
    explicit Worker(Pool &owner) : pool(owner) {}

    static void *thread_main(void *worker);

    // Its thread owns it, and so does whoever is about to signal it with the workforce's mutex let
    // go.
    void retain() { owners_.fetch_add(1, std::memory_order_relaxed); }
    void release();

    // Runs one of its pool's jobs inside another. `group` becomes null if the job ends itself
    // there. `now` and the result are coarse times, so that one job's end can be the next one's
    // start.
    [[gnu::always_inline]] Nanos run(const Job &job, Group *&group, Nanos now,
                                     bool holds_place = true) {
        Frame frame(pool, group, job.name, &activity, now);
        frame.group_to_end = &group;
        frame.holds_place = holds_place;
        return run_timed(job.call(), activity.job_started());
    }

    // Its own thread's: false in a start or stop hook.
    [[nodiscard]] bool is_at_work() const { return turn.kind != Turn::Kind::nothing; }

    Pool &pool;
    Activity activity;
    Timings timings;
    Stash stash;

    // Its own thread's, except while it is the workforce's summoner.
    Turn turn;

    // Its own thread's.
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
    sys::ThreadId id = 0;      // once it has started
    sys::ThreadId sibling = 0; // an older worker, if there was one when it was made
    Nanos called_at = 0;       // when it was taken off the idle list; 0 while it is on it
    bool starting = false;
    bool leaving = false;

private:
    // Work that was run between two exchanges.
    struct Spell {
        Nanos ended; // on the coarse clock, or 0 if it is not known
        std::int64_t jobs;
    };

    [[gnu::always_inline]] Nanos run_timed(Call call, Nanos started) {
        timings.queue_wait.record(started - call.queued_at);
        call.run(call.arg);
        const Nanos ended = sys::coarse_now();
        timings.run_time.record(ended - started);
        return ended;
    }

    void live();
    void work_shift();
    void serve();
    Spell run_turn(Nanos now);
    template <thrmgr_lane_t kLane>
    Spell run_stream(Nanos now);
    void recall_stashes();
    void let_stream_gather(int streak);
    bool glance();
    bool find_work(int streak);
    bool spin(Nanos since, bool was_streaming);
    void call_hook(thrmgr_fn hook) const;
    void clock_out(bool exiting);
    void recover_from_exit() noexcept;
    static void finish_exit(void *worker);

    Atomic<int> owners_{1};
};

} // namespace thrmgr
