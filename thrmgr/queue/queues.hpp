// All that a pool's two spin locks guard. push.hpp, pop.hpp and withdraw.hpp move work through it.
//
// Producers take the tail lock and workers the head lock, once per job each, so the two sides run
// without touching each other's cache lines. Anything else takes both, tail first. No user code
// runs under either, and nothing that takes long.
#pragma once

#include "job/thread_context.hpp"
#include "queue/dispatcher.hpp"
#include "queue/local_queue.hpp"

namespace thrmgr {

// It only moves forward.
enum class Phase : std::uint8_t { open, finishing, discarding, stopped };

// Who will see to work that is queued now. See workers/protocol.md.
enum class WakeState : std::uint8_t {
    none,      // nobody: its producer has to wake or start a worker
    searching, // a worker that will look at the queues before it runs a job or sleeps
    saturated, // the next worker to finish, since no other could be woken or started
};

struct Queues {
    Queues(PoolIdentity &owner, int queue_max, Phase initial);

    // Work may start only while this is true.
    [[nodiscard]] bool is_running() const REQUIRES(head_lock) {
        return exclusive_owner() == nullptr && pauses == 0;
    }

    // It is written under the head lock. Without that, only the owner can rely on the answer.
    [[nodiscard]] const ThreadContext *exclusive_owner() const {
        return exclusive_owner_.load(std::memory_order_relaxed);
    }
    void set_exclusive_owner(const ThreadContext *owner) REQUIRES(head_lock) {
        exclusive_owner_.store(owner, std::memory_order_relaxed);
    }

    // Is nothing queued, running or being dropped that a drain waits for? The holder of exclusive
    // mode does without the callbacks, which cannot start.
    [[nodiscard]] bool is_drained(bool for_holder) REQUIRES(head_lock) {
        return unfinished == (for_holder ? awaited_callbacks : 0) &&
               (phase == Phase::open || active_threads == 0) && dispatcher.fifos_are_empty();
    }

    // Gives a queue a node that has its slot already, or needs none.
    void add_node(JobQueue &queue, Node &node) REQUIRES(head_lock);
    // Tells a spinning worker that a node may start.
    void note_arrival() REQUIRES(tail_lock, head_lock) {
        node_arrivals.store(node_arrivals.load(std::memory_order_relaxed) + 1,
                            std::memory_order_relaxed);
    }

    // Flushes the local queue and opens it anew, if the pool has slots to spare and no worker would
    // have to be woken. It has to be flushed before its worker's outermost job ends.
    bool reserve_for(LocalQueue &local);
    void flush(LocalQueue &local) REQUIRES(tail_lock, head_lock);
    void flush_all() REQUIRES(tail_lock, head_lock) {
        while (!local_queues.empty()) flush(*local_queues.front());
    }

    Dispatcher dispatcher; // under the head lock

    // ---- The producers' side
    alignas(sys::kApart) sys::SpinLock tail_lock;
    WakeState wake_state GUARDED_BY(tail_lock) = WakeState::none;
    std::uint64_t accepted GUARDED_BY(tail_lock) = 0;
    Capacity slots;                                           // for queued and running jobs
    Capacity bulk_slots;                                      // for queued bulk jobs
    Load stalled GUARDED_BY(tail_lock);                       // see Stall
    sys::List<LocalQueue> local_queues GUARDED_BY(tail_lock); // those that are open

    // ---- What both sides read, and is rarely written
    alignas(sys::kApart) PoolIdentity &pool;
    Phase phase; // written under both locks
    Atomic<int> open_local_queues{0};

private:
    Atomic<const ThreadContext *> exclusive_owner_{nullptr};

public:
    // ---- What a spinning worker polls, beside the fifos
    alignas(sys::kApart) Atomic<std::uint64_t> node_arrivals{0};

    // ---- The workers' side
    alignas(sys::kApart) sys::SpinLock head_lock;
    FreedSlots freed_slots;
    FreedSlots freed_bulk_slots;
    int active_threads GUARDED_BY(head_lock) = 0; // those that run work of the pool
    int running_jobs GUARDED_BY(head_lock) = 0;   // those that hold a slot
    // What a drain waits for, apart from the fifos' jobs: nodes, running work, drops, DrainHolds.
    std::uint64_t unfinished GUARDED_BY(head_lock) = 0;
    std::uint64_t completed GUARDED_BY(head_lock) = 0;
    int pauses GUARDED_BY(head_lock) = 0;            // discards that are taking the jobs out
    bool has_surplus GUARDED_BY(head_lock) = false;  // of workers, which are to retire first
    bool is_abandoned GUARDED_BY(head_lock) = false; // destroyed by a caller that could not wait
    // Workers that are waking another, and will then take a job.
    unsigned waking GUARDED_BY(head_lock) = 0;
    WaiterList drain_waiters GUARDED_BY(head_lock);
    WaiterList exclusive_waiters GUARDED_BY(head_lock);
    WaiterList queue_waiters GUARDED_BY(head_lock);            // their subject is a JobQueue
    std::uint64_t awaited_callbacks GUARDED_BY(head_lock) = 0; // queued ones among `unfinished`
    std::uint64_t times_drained GUARDED_BY(head_lock) = 0;     // or more often
    std::uint64_t dropped GUARDED_BY(head_lock) = 0;
};

// Holds both locks, with the local queues flushed, so that every count is exact.
class SCOPED_LOCKABLE AtRest {
public:
    explicit AtRest(Queues &queues) ACQUIRE(queues.tail_lock, queues.head_lock) : queues_(queues) {
        queues.tail_lock.lock();
        queues.head_lock.lock();
        queues.flush_all();
    }
    ~AtRest() RELEASE() {
        queues_.head_lock.unlock();
        queues_.tail_lock.unlock();
    }
    AtRest(const AtRest &) = delete;
    AtRest &operator=(const AtRest &) = delete;

private:
    Queues &queues_;
};

} // namespace thrmgr
