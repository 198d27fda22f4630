#include "job/job_scope.hpp"

namespace thrmgr {

void JobScope::drop(std::span<const DroppedJob> jobs) noexcept {
    const auto &[job, pool] = jobs.front();
    if (job.drop == nullptr) return;
    const sys::NoCancel no_cancel;
    JobScope scope(*pool, nullptr, job.name, sys::coarse_now());
    scope.record_.dropping = jobs;
    job.drop(job.arg);
}

void JobScope::set_task(const char *file, const char *command) {
    const ThreadContext &thread = ThreadContext::self();
    if (thread.worker != nullptr && thread.scope != nullptr)
        thread.worker->activity.set_task(thread.scope->label, file, command);
}

void JobScope::set_engine(const cl_engine *engine) {
    const ThreadContext &thread = ThreadContext::self();
    if (thread.worker != nullptr && thread.scope != nullptr)
        thread.worker->activity.set_engine(thread.scope->label, engine);
}

void JobScope::end_exclusive_holds() const {
    for (ExclusiveHold *next = ThreadContext::self().exclusives; next != nullptr;) {
        ExclusiveHold *hold = std::exchange(next, next->next);
        if (hold->begun_in == &record_) hold->end();
    }
}

} // namespace thrmgr
