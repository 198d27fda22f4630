#include "events/chain.hpp"

#include <algorithm>
#include <memory>

#include "job/thread_context.hpp"

namespace thrmgr {

Chain *Chain::create(std::span<const thrmgr_step_t> steps) {
    std::unique_ptr<Chain> chain(new Chain);
    if (!chain || !chain->steps_.resize(steps.size())) return nullptr;
    std::ranges::copy(steps, chain->steps_.begin());
    return chain.release();
}

void Chain::run(void *chain) {
    // However this call ends, pthread_exit included, the steps that are left are dropped.
    const std::unique_ptr<Chain, thrmgr_fn> self(static_cast<Chain *>(chain), drop);
    while (self->next_ < self->steps_.size() && !ThreadContext::self().is_cancelled()) {
        const thrmgr_step_t &step = self->steps_[self->next_++];
        const int result = step.run(step.arg);
        if (result == THRMGR_AGAIN) {
            --self->next_;
        } else if (result != 0) {
            break;
        }
    }
}

void Chain::drop(void *chain) {
    const std::unique_ptr<Chain> self(static_cast<Chain *>(chain));
    for (const thrmgr_step_t &step : std::span(self->steps_).subspan(self->next_)) {
        if (step.drop != nullptr) step.drop(step.arg);
    }
}

} // namespace thrmgr
