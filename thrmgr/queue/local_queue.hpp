// Jobs that a worker has forked and will probably run itself. They go in and out without touching
// a cache line that another thread uses.
//
// The pool reserves some slots for an open local queue. Whoever needs the true state of the pool
// flushes all of them first, which moves their jobs to their groups' queues and closes them. A
// worker flushes them before it sleeps, so no job waits here while a worker is idle.
//
// The lock nests inside the pool's two.
#pragma once

#include <utility>

#include "queue/group.hpp"

namespace thrmgr {

class LocalQueue {
public:
    static constexpr int kMostSlots = 64;

    // What has become of the reserved slots, for the pool's counts.
    struct Account {
        NodeList queued;
        int unused = 0;
        int running = 0;
        std::uint64_t completed = 0;
    };

    // Tells whether the queue has been flushed since a job was taken from it.
    using Epoch = std::uint64_t;

    LocalQueue() = default;
    // Jobs are left in it only in the child of a fork.
    ~LocalQueue() {
        dispose_all(spares_);
        dispose_all(account_.queued);
    }
    LocalQueue(const LocalQueue &) = delete;
    LocalQueue &operator=(const LocalQueue &) = delete;

    // ---- Its worker

    // False if the job has to go to the pool, which alone knows how to refuse one.
    [[gnu::always_inline]] bool push(const Job &job, Share &share, bool classic) {
        if (spares_.empty() && !add_spare()) return false;
        Group &group = group_of(share);
        const Guard guard(lock_);
        if (account_.unused == 0 || share.helper_waits.load(std::memory_order_relaxed) ||
            group.refusal(classic) != 0 || !group.decide_kind(classic)) {
            return false;
        }
        --account_.unused;
        share.added_locally.add(1);
        Node &node = *spares_.pop_front();
        node.job = job;
        account_.queued.push_back(node);
        return true;
    }

    // Takes the share's newest job, whose data is the likeliest to be in the cache.
    bool pop(const Share &share, RunningJob &job, Epoch &epoch) {
        const Guard guard(lock_);
        epoch = epoch_;
        return pop_locked(share, job);
    }

    // Ends the job and takes the share's next, unless the queue has been flushed: the job is then
    // the pool's to complete.
    enum class Next : std::uint8_t { flushed, taken, none };
    Next complete_and_pop(const Share &share, RunningJob &job, Epoch epoch, Group::Status &status) {
        Wakeups wakeups;
        const Guard guard(lock_);
        if (epoch != epoch_) return Next::flushed;
        ++account_.unused;
        --account_.running;
        ++account_.completed;
        if (job.group != nullptr) status = group_of(share).end_job(wakeups);
        return pop_locked(share, job) ? Next::taken : Next::none;
    }

    // It may see a closed queue as open.
    [[nodiscard]] bool is_open() const { return open_.load(std::memory_order_relaxed); }

    // ---- The pool, under both of its locks

    void open(int slots) {
        const Guard guard(lock_);
        account_.unused = slots;
        open_.store(true, std::memory_order_relaxed);
    }

    Account close() {
        const Guard guard(lock_);
        ++epoch_;
        open_.store(false, std::memory_order_relaxed);
        return std::exchange(account_, {});
    }

    sys::Links<LocalQueue> links;

private:
    bool add_spare() {
        auto *node = new Node(Node::Kind::job, {});
        if (node != nullptr) spares_.push_back(*node);
        return node != nullptr;
    }

    bool pop_locked(const Share &share, RunningJob &job) REQUIRES(lock_) {
        Node *node = account_.queued.back();
        while (node != nullptr && node->job.membership != &share) node = node->links.previous;
        if (node == nullptr) return false;
        account_.queued.remove(*node);
        ++account_.running;
        job.begin(node->job);
        job.has_successor = false;
        spares_.push_back(*node);
        return true;
    }

    NodeList spares_; // its worker's own; no more than kMostSlots + 1

    sys::SpinLock lock_;
    Atomic<bool> open_{false};
    Account account_ GUARDED_BY(lock_);
    Epoch epoch_ GUARDED_BY(lock_) = 0;
};

} // namespace thrmgr
