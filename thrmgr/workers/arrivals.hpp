// Tells a worker that has run out of work, without a lock, that there may be more. It is only a
// hint: a worker that is about to sleep looks under the locks.
#pragma once

#include "queue/queues.hpp"

namespace thrmgr {

class Arrivals {
public:
    // From the moment at which a pop has found nothing.
    explicit Arrivals(Queues &queues) REQUIRES(queues.head_lock) : queues_(&queues) {
        seen_ = queues.node_arrivals.load(std::memory_order_relaxed);
        for (const thrmgr_lane_t lane : kLanes) seen_ += queues.dispatcher.fifo(lane).known_tail();
    }

    [[nodiscard]] bool any() const {
        std::uint64_t count = queues_->node_arrivals.load(std::memory_order_relaxed);
        for (const thrmgr_lane_t lane : kLanes) count += queues_->dispatcher.fifo(lane).published();
        return count != seen_ || queues_->open_local_queues.load(std::memory_order_relaxed) != 0;
    }

private:
    Queues *queues_;
    std::uint64_t seen_;
};

} // namespace thrmgr
