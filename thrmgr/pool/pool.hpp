// A pool: its parts, its life from creation to the last reference, and the one way in for work.
//
// Locks are taken in this order: the pool list; the wait graph; a client's own lock; admission;
// the workforce; a strand; the queue's tail, then its head; a group or an activity; a parking
// bucket.
#pragma once

#include "pool/admission.hpp"
#include "pool/client.hpp"
#include "pool/exclusive.hpp"
#include "pool/settings.hpp"
#include "pool/watchdog.hpp"
#include "pool/workforce.hpp"
#include "sys/memory.hpp"

namespace thrmgr {

class Pool : public sys::Allocated {
public:
    // Keeps the memory, not the threads: after destroy, a pool only refuses.
    class Reference {
    public:
        explicit Reference(Pool &pool) : pool_(&pool) { pool.retain(); }
        Reference(Reference &&other) noexcept : pool_(std::exchange(other.pool_, nullptr)) {}
        Reference &operator=(Reference &&) = delete;
        ~Reference() {
            if (pool_ != nullptr) pool_->release();
        }
        Pool &operator*() const { return *pool_; }
        Pool *operator->() const { return pool_; }

    private:
        Pool *pool_;
    };

    // Returns 0, ENOMEM or kNoThread.
    static int create(Settings &&settings, Pool *&created);

    Pool(const Pool &) = delete;
    Pool &operator=(const Pool &) = delete;

    void retain() { references_.fetch_add(1, std::memory_order_relaxed); }
    void release();

    // Accepts at least one job and returns 0, or returns why not.
    [[gnu::always_inline]] int submit(Submission &submission, sys::Deadline &deadline) {
        const Share *share = submission.share;
        if (share != nullptr && share->home != nullptr && try_stash(submission)) return 0;
        Queue::Offer how;
        const int result = queue_.offer(submission, how);
        if (result == 0) [[likely]] {
            // A worker would be holding up the very thread that it leaves in peace.
            if (how.pauses != 0 && !deadline.forbids_waiting() && !Caller::self().works_for(*this))
                sys::relax(how.pauses);
            return 0;
        }
        // A copy, so that the plain path can keep the original in registers.
        Submission slow = submission;
        const int outcome = admission_.admit(slow, deadline, result);
        submission.jobs = slow.jobs;
        return outcome;
    }

    // Queues a task that is not queued or running. Never waits for room, and works on a closed
    // pool. Returns 0; ESHUTDOWN once destroyed; or ENOMEM or kNoThread if there is no worker.
    int schedule(Task &task);

    int drain(sys::Deadline deadline);
    // A hint, by which sources that are always ready let a drain end.
    [[nodiscard]] bool is_being_drained() const {
        return drains_.load(std::memory_order_relaxed) != 0;
    }
    // Undoes Queue::add_unfinished(1), and wakes whoever waits for that. No lock may be held.
    void end_unfinished();

    void close(thrmgr_close_t mode);
    void destroy();
    // For a worker that has left. No lock may be held.
    void unlist_if_deserted();

    // Destroyed, with no producer left in it. The acquire pairs with the release in unlist.
    [[nodiscard]] bool is_gone() const {
        return ending_.load(std::memory_order_acquire) == Ending::over &&
               !admission_.has_visitors();
    }

    [[nodiscard]] bool is_discarding() const { return queue_.is_discarding(); }

    // Runs a turn's job inside the calling thread's current call, and hands it in.
    void run_nested(Turn &turn) noexcept;
    void hand_in(Turn &turn);

    // Wakes whoever the queue's alarms are for. No lock may be held.
    void raise(unsigned alarms);

    [[nodiscard]] const Settings &settings() const { return settings_; }
    Queue &queue() { return queue_; }
    Pace &pace() { return pace_; }
    Workforce &workforce() { return workforce_; }
    Admission &admission() { return admission_; }
    Exclusive &exclusive() { return exclusive_; }
    Clients &clients() { return clients_; }
    Watchdog &watchdog() { return watchdog_; }

    void repair_after_fork();

    // Set once, with release, by the first client that needs it. The pool frees it.
    Atomic<Service *> service{nullptr};

    // The pool list's.
    sys::Links<Pool> links;
    std::uint64_t id = 0; // no other pool of the process has had it

private:
    [[gnu::always_inline]] bool try_stash(Submission &submission) {
        Worker *worker = Caller::self().worker_of(*this);
        if (worker == nullptr || submission.share->home != &worker->stash ||
            submission.lane() != THRMGR_SINGLE || !worker->is_at_work()) {
            return false;
        }
        const thrmgr_job_t &job = submission.jobs.front();
        for (bool may_borrow = true; !worker->stash.push(job, submission);) {
            if (!std::exchange(may_borrow, false) || !queue_.lend_to(worker->stash)) return false;
        }
        submission.jobs = submission.jobs.subspan(1);
        return true;
    }

    explicit Pool(Settings &&settings);
    ~Pool() { delete service.load(std::memory_order_relaxed); }

    // The stages that only a destroy whose caller cannot wait goes through, and the last of any.
    enum class Ending : std::uint8_t {
        none,
        awaits_work,
        dismissing,
        awaits_last_worker,
        unlisting,
        over
    };
    bool move_on(Ending from, Ending to) {
        return ending_.compare_exchange_strong(from, to, std::memory_order_relaxed);
    }

    void finish_if_abandoned();
    void unlist();

    const Settings settings_;

    Atomic<Ending> ending_{Ending::none};
    Atomic<int> drains_{0};
    Clients clients_;
    Pace pace_;
    Queue queue_;
    Workforce workforce_;
    Admission admission_;
    Exclusive exclusive_;
    Watchdog watchdog_{*this};
    alignas(sys::kApart) Atomic<std::int64_t> references_{1};
};

} // namespace thrmgr
