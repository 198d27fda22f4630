// A strand: a queue of events that schedules itself on a pool.
//
// Producers take the tail lock and the runner the head lock, once per event each. Anything rare
// takes both, tail first. They nest inside the workforce's mutex and outside the pool's queue.
//
// 1. Only `runner_` runs events. The head lock hands that role on, and so orders their writes.
// 2. `scheduled_` is true exactly while the pool has the task, queued or running. Work is added
//    only under the tail lock and with `scheduled_` set, and the task lets go only under both locks
//    with no work left or another runner at it. So accepted work always has a thread coming.
// 3. A runner that is not the task (a waiting job) calls resume when it stops. So does whoever
//    makes the shutdown handlers ready to run.
// 4. Every strand is shut down in the end, at the latest by its last release. It holds itself until
//    then, and until its last handler has run and the pool has let go of it.
#pragma once

#include <thrmgr/strand.h>

#include "events/event_ring.hpp"
#include "events/source.hpp"
#include "pool/pool.hpp"
#include "sys/fork.hpp"
#include "sys/memory.hpp"

namespace thrmgr {

class Strand final : public Client {
public:
    // The config's defaults are filled in. Returns 0, ENOMEM or ESHUTDOWN.
    static int create(Pool &pool, const thrmgr_strand_config_t &config, Strand *&created);

    Strand(const Strand &) = delete;
    Strand &operator=(const Strand &) = delete;

    // No other call may be made on a stale strand.
    [[nodiscard]] bool is_stale() const { return generation_.is_stale(); }

    [[nodiscard]] Pool &pool() const { return *pool_; }

    // References keep the strand open, and each includes a hold. Holds keep only the memory.
    void retain();
    void release();
    void hold() { holds_.fetch_add(1, std::memory_order_relaxed); }
    void let_go() override;

    int submit(const Event &event, sys::Deadline deadline);
    std::size_t purge(thrmgr_fn fn, void *arg);
    int on_shutdown(thrmgr_fn fn, void *arg);
    void shut_down() override;

    // After shut_down. Returns 0 once the handlers have run or if the caller is a callback of the
    // strand's only source; or EDEADLK.
    int wait_for_handlers(const Source &source);

    // ---- Sources

    // The attached sources have one reference between them. Returns 0, ESHUTDOWN or
    // Reactor::kNotRunning.
    int attach(Source &source, Nanos alarm);
    // Queues the source, unless it is queued or has ended. Returns 0, ENOMEM or kNoThread.
    int post(Source &source);
    // Ends the source and forgets it.
    struct Parting {
        bool is_running; // its callback, still
        bool was_last;   // so the sources' reference is the caller's
    };
    Parting abandon(Source &source);
    // See Source::destroy.
    int wait_for_callback(const Source &source);

private:
    class RoomWait;
    class HandlersWait;
    class CallbackWait;

    struct Handler : sys::Allocated {
        thrmgr_fn run;
        void *arg;
        Handler *next;
    };

    struct Place {
        sys::Links<Place> links;
    };

    Strand(Pool &pool, const thrmgr_strand_config_t &config);
    ~Strand() = default;

    [[nodiscard]] const char *name() const;
    bool try_hold() override;
    void discard() override;
    void stand_aside() override;

    // ---- Adding work: strand.cpp
    template <typename Attempt>
    int with_worker(Attempt attempt);
    int ensure_scheduled(Queue::Offer &how) REQUIRES(tail_lock_);
    int offer(const Event &event, bool first_in_line);
    int push(const Event &event, std::uint32_t bound, Queue::Offer &how) REQUIRES(tail_lock_);
    int make_slot(std::uint32_t bound) REQUIRES(tail_lock_);
    void use_slots(Event *slots, std::uint32_t capacity) REQUIRES(tail_lock_, head_lock_);
    std::size_t take_out(thrmgr_fn fn, void *arg, Doomed &doomed) REQUIRES(tail_lock_, head_lock_);
    void drop(std::span<const Job> events) noexcept;
    // True if its callback is running.
    bool end(Source &source) REQUIRES(tail_lock_);
    void excuse(bool excused) REQUIRES(tail_lock_);
    void resume();

    // ---- Running it: strand_run.cpp
    bool run() override;
    bool claim();
    bool step();
    bool step_aside();
    void run_source(Source &source, bool awaited);
    bool end_turn(bool linger);
    bool yield_task();
    void run_here(bool only_for_room) noexcept;
    [[nodiscard]] bool has_event() REQUIRES(head_lock_);
    [[nodiscard]] bool has_work() REQUIRES(head_lock_);
    [[nodiscard]] bool has_handler_ready() REQUIRES(head_lock_);
    [[nodiscard]] bool is_spent() REQUIRES(head_lock_);
    bool come_to_rest() REQUIRES(tail_lock_, head_lock_);

    // ---- Waiting for it: strand_wait.cpp
    int wait_for_room(const Event &event, sys::Deadline &deadline);
    void wake_first_in_line();

    [[nodiscard]] std::uint32_t queued() const { return tail_.position() - head_.position(); }

    // The runner's side.
    Pool::Reference pool_;
    const Caller *runner_ GUARDED_BY(head_lock_) = nullptr;
    sys::List<Source, &Source::due_links_> due_ GUARDED_BY(head_lock_); // in order of ticket
    [[no_unique_address]] RingEnd head_{&only_slot_};
    const int quantum_;
    std::uint32_t awaited_due_ GUARDED_BY(head_lock_) = 0;
    // The first in line is woken after this many more events; 0 for never.
    std::uint32_t wake_after_ GUARDED_BY(head_lock_) = 0;
    sys::SpinLock head_lock_;
    const bool named_;
    // Purges whose drops have yet to return. The handlers wait for them.
    std::uint16_t droppers_ GUARDED_BY(head_lock_) = 0;
    bool ending_ GUARDED_BY(head_lock_) = false; // `shut_`, on this side's cache line

    // What is rarely used keeps the sides a cache line apart.
    bool over_ GUARDED_BY(tail_lock_) = false; // it has let go of itself
    Event only_slot_{};                        // the ring of a strand that has no backlog
    sys::List<Source, &Source::source_links_> sources_ GUARDED_BY(tail_lock_);
    Handler *handlers_ GUARDED_BY(head_lock_) = nullptr; // newest first
    Atomic<std::uint32_t> references_{1};
    Atomic<std::uint32_t> holds_{2};

    // The producers' side.
    sys::List<Place> line_ GUARDED_BY(tail_lock_);
    [[no_unique_address]] RingEnd tail_{&only_slot_};
    const std::uint32_t limit_;
    const sys::ForkGeneration generation_;
    sys::SpinLock tail_lock_;
    bool scheduled_ : 1 GUARDED_BY(tail_lock_) = false;
    bool shut_ : 1 GUARDED_BY(tail_lock_) = false;
    bool excused_ : 1 GUARDED_BY(tail_lock_) = false;  // see excuse
    bool starving_ : 1 GUARDED_BY(tail_lock_) = false; // the last free place is the first in line's

    // The name follows the object.
};

// Calls `attempt`, which takes the strand's locks and may return what ensure_scheduled does. If the
// pool has to summon a worker, it is called again once one is alive.
template <typename Attempt>
int Strand::with_worker(Attempt attempt) {
    Queue::Offer how;
    const int result = attempt(how);
    if (result != kUncovered) [[likely]]
        return result;
    // The work may free the strand, and destroy the pool, as soon as it is added.
    const Pool::Reference pool(*pool_);
    return pool->workforce().summon_for(attempt, {});
}

} // namespace thrmgr
