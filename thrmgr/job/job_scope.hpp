// The only caller of a pool's work: jobs, events, callbacks, handlers and drops. While the call
// lasts, statistics show it, cancellation reaches it and the wait graph knows what it holds.
#pragma once

#include "job/thread_context.hpp"

namespace thrmgr {

class JobScope {
public:
    // `now` and the result are on the coarse clock, so that one job's end can be the next's start.
    [[gnu::always_inline]] static Nanos run(PoolIdentity &pool, RunningJob &job, Nanos now) {
        ThreadContext &thread = ThreadContext::self();
        Timings *timings = job.is_job && thread.works_for(pool) ? &thread.worker->timings : nullptr;
        const JobScope scope(pool, &job, job.name, now);
        if (timings != nullptr) timings->queue_wait.record(now - job.queued_at);
        job.run(job.arg);
        const Nanos ended = sys::coarse_now();
        job.duration = ended - now;
        if (timings != nullptr) timings->run_time.record(job.duration);
        return ended;
    }

    // Drops the first of the jobs. The rest are due on this thread, so the drop cannot outwait
    // them.
    static void drop(std::span<const DroppedJob> jobs) noexcept;

    // For statistics. They do nothing unless the caller is in a scope on a worker.
    static void set_task(const char *file, const char *command);
    static void set_engine(const cl_engine *engine);

    JobScope(const JobScope &) = delete;
    JobScope &operator=(const JobScope &) = delete;

private:
    JobScope(PoolIdentity &pool, RunningJob *job, const char *name, Nanos now)
        : record_(pool, job) {
        ThreadContext &thread = ThreadContext::self();
        record_.outer = std::exchange(thread.scope, &record_);
        if (thread.worker != nullptr)
            saved_ =
                thread.worker->activity.begin(record_.label, name, now, record_.outer != nullptr);
    }

    // This also runs when the job calls pthread_exit.
    [[gnu::always_inline]] ~JobScope() {
        ThreadContext &thread = ThreadContext::self();
        if (thread.worker != nullptr) thread.worker->activity.end(saved_);
        if (thread.exclusives != nullptr) [[unlikely]]
            end_exclusive_holds();
        thread.scope = record_.outer;
    }

    void end_exclusive_holds() const;

    ScopeRecord record_;
    Activity::Saved saved_{};
};

} // namespace thrmgr
