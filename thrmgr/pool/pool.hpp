// A pool, as the C API, strands, schedulers and statistics see it. It hands out none of its parts.
#pragma once

#include <thrmgr/stats.h>

#include "pool/cancel.hpp"
#include "pool/drain.hpp"
#include "pool/exclusive.hpp"
#include "pool/handlers.hpp"
#include "pool/queue_wait.hpp"
#include "pool/registry.hpp"
#include "pool/watchdog.hpp"

namespace thrmgr {

// How long a lane's queued jobs have waited.
struct LaneWaits {
    std::uint64_t count = 0;
    Nanos least = 0;
    Nanos most = 0;
    Nanos mean = 0;
};

struct PoolStats {
    thrmgr_stats_t counts;
    PerLane<LaneWaits> waits;
    bool is_closed;
};

class Pool final : private ListedPool {
public:
    // Returns 0, ENOMEM or kNoThread.
    static int create(Settings &&settings, Pool *&created);
    // Appends every pool of the process, oldest first. False if there is no memory.
    [[nodiscard]] static bool list_all(sys::Vector<sys::Ref<Pool>> &found);

    using ListedPool::id;
    using ListedPool::release;
    using ListedPool::retain;
    using ListedPool::settings;

    // ---- Jobs

    // Accepts at least one of the jobs, which leave the front of the span, and returns 0; or
    // returns why not. They are well-formed, and of one lane and one group.
    [[gnu::always_inline]] int submit(std::span<const thrmgr_job_t> &jobs, bool classic,
                                      sys::Deadline &deadline) {
        Submission submission{.jobs = jobs, .lane = jobs.front().lane, .classic = classic};
        if (auto *group = reinterpret_cast<Group *>(jobs.front().group)) {
            if (group->is_stale()) return ESTALE;
            submission.share = group->share_in(*this);
            if (submission.share == nullptr) return ENOMEM;
            if (ThreadContext::self().runs_work_of(*this)) return fork(jobs, submission, deadline);
        }
        Push push;
        int result = try_push_jobs(queues, submission, push);
        if (result != 0) [[unlikely]] {
            Submission copy = submission; // so that the plain path can keep its own in registers
            result = submit_slowly(copy, deadline, result);
            submission.jobs = copy.jobs;
        }
        jobs = submission.jobs;
        return result;
    }

    // Keeps the pool, and holds up its destroy, while a producer is in a call that may wait. The
    // destroyer is then free to release what that call still reads, such as the job's group.
    class Visit {
    public:
        explicit Visit(Pool &pool);
        ~Visit();
        Visit(const Visit &) = delete;
        Visit &operator=(const Visit &) = delete;

    private:
        const sys::Ref<Pool> pool_;
    };

    // ---- Strands and schedulers. The caller has a reference to the queue.

    // False if the pool is closed. A client that is attached is detached before it is freed.
    [[nodiscard]] bool attach(Client &client) { return clients_.add(client); }
    void detach(Client &client) { clients_.remove(client); }

    // As submit, for a request or an event.
    int submit(JobQueue &queue, Node &node, sys::Deadline deadline);
    // For a callback. Returns 0; EALREADY if it is queued or not wanted; or ENOMEM or kNoThread.
    int post(JobQueue &queue, Node &callback);
    // It cannot fail: with no worker to be had, the handlers run here. The caller holds up drains.
    void post_handlers(JobQueue &strand, NodeList handlers) {
        thrmgr::post_handlers(*this, strand, handlers);
    }

    void close(JobQueue &queue) { close_queue(*this, queue); }
    NodeState withdraw(JobQueue &queue, Node &node, Withdrawal how) {
        return thrmgr::withdraw(*this, queue, node, how);
    }
    void withdraw_all(JobQueue &queue) { thrmgr::withdraw_all(*this, queue); }
    std::size_t purge(JobQueue &strand, thrmgr_fn run, void *arg) {
        return thrmgr::purge(*this, strand, run, arg);
    }
    [[nodiscard]] DrainHold hold_up_drains() { return DrainHold(*this); }

    bool help(JobQueue &queue) { return help_queue(*this, queue); }
    int wait_for(JobQueue &queue, const QueueGoal &goal) {
        return wait_for_queue(*this, queue, goal);
    }
    [[nodiscard]] bool is_idle(const JobQueue &queue);

    // The pool's service. `install` makes `fresh` that, unless there is one, and returns which is.
    [[nodiscard]] Service *installed_service() const {
        return service.load(std::memory_order_acquire);
    }
    Service &install(Service &fresh);

    // ---- The pool as a whole

    int drain(sys::Deadline deadline) { return thrmgr::drain(*this, deadline); }
    int begin_exclusive(sys::Deadline deadline) { return exclusive_.begin(deadline); }
    int end_exclusive() { return exclusive_.end_if_owner(); }
    int resize(int min_threads, int max_threads) {
        return workers.resize(min_threads, max_threads);
    }
    void close(thrmgr_close_t mode) { close_pool(*this, clients_, mode); }
    void destroy();

    // With no function it turns the watchdog off. Returns 0, ESHUTDOWN, ENOMEM or kNoThread.
    int set_watchdog(Nanos limit, thrmgr_watchdog_fn report, void *arg);

    [[nodiscard]] PoolStats stats();
    [[nodiscard]] Distributions timings() { return workers.timings(); }
    template <typename Visitor>
    void for_each_activity(Visitor visit) {
        workers.for_each_activity(visit);
    }

private:
    // Only a destroy whose caller cannot wait goes through the middle one.
    enum class Ending : std::uint8_t { none, awaits_last_worker, over };

    explicit Pool(Settings &&given);
    ~Pool() override = default;

    [[gnu::always_inline]] int fork(std::span<const thrmgr_job_t> &jobs,
                                    const Submission &submission, sys::Deadline &deadline) {
        const int result = try_push_local(submission) ? 0 : fork_slowly(submission, deadline);
        if (result == 0) jobs = jobs.subspan(1);
        return result;
    }

    [[gnu::always_inline]] bool try_push_local(const Submission &submission) {
        Worker *worker = Worker::of(*this);
        // A drain does not wait for every callback, so it would not wait for its local queue.
        return worker != nullptr &&
               submission.share->home == static_cast<WorkerContext *>(worker) &&
               submission.lane == THRMGR_SINGLE && worker->job.run != nullptr &&
               worker->job.awaited && ThreadContext::self().has_stack(kStackToFork) &&
               push_local(worker->local_queue, submission);
    }

    [[gnu::always_inline]] bool push_local(LocalQueue &local, const Submission &submission) {
        const Job job = submission.make_job(submission.jobs.front(), sys::coarse_now());
        return local.push(job, *submission.share, submission.classic) ||
               (queues.reserve_for(local) &&
                local.push(job, *submission.share, submission.classic));
    }

    int fork_slowly(Submission submission, sys::Deadline &deadline);
    int submit_slowly(Submission &submission, sys::Deadline &deadline, int first_try);

    [[nodiscard]] bool is_gone() const override;
    void on_last_work() override;
    void on_worker_stopped() override;
    void repair_after_fork() override;
    void unlist();

    // More than a wait needs to run the job, so that a job which is accepted can be run.
    static constexpr auto kStackToFork = sys::StackGauge::Share::eighth;

    Atomic<Ending> ending_{Ending::none};
    Atomic<int> visitors_{0};
    Atomic<std::uint64_t> refused_{0};
    sys::FutexFlags destroyers_wakeup_;
    Clients clients_;
    Exclusive exclusive_{*this};
    Watchdog watchdog_{*this};
};

} // namespace thrmgr
