#include "job/thread_context.hpp"

namespace thrmgr {

// Each acquire pairs with the release that sets the flag: the job sees what its canceller wrote.
bool ThreadContext::is_cancelled() const {
    if (scope == nullptr) return false;
    const RunningJob *job = scope->job;
    return job == nullptr || scope->pool.cancelled.load(std::memory_order_acquire) ||
           (job->group != nullptr && job->group->cancelled.load(std::memory_order_acquire)) ||
           (job->node != nullptr && job->node->cancelled.load(std::memory_order_acquire));
}

} // namespace thrmgr
