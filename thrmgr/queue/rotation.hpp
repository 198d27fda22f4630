// Round robin among queues that come and go, and one resident that is always there but may have no
// work: a lane, or both lanes together.
#pragma once

#include "queue/job_queue.hpp"

namespace thrmgr {

class Rotation {
public:
    [[nodiscard]] const sys::List<JobQueue> &queues() const { return queues_; }
    [[nodiscard]] bool empty() const { return queues_.empty(); }

    // The queue whose turn it is, or null if it is the resident's.
    [[nodiscard]] JobQueue *next(bool resident_has_work) const {
        return resident_has_work && queues_.front() == behind_resident_ ? nullptr : queues_.front();
    }
    void note_residents_turn() { behind_resident_ = nullptr; }

    // The queue goes last, or with `passes_resident` last but for the resident.
    void add(JobQueue &queue, bool passes_resident) {
        queues_.push_back(queue);
        if (passes_resident) {
            behind_resident_ = nullptr;
        } else if (behind_resident_ == nullptr) {
            behind_resident_ = &queue;
        }
    }

    void add_first(JobQueue &queue) { queues_.insert_before(queues_.front(), queue); }

    void remove(JobQueue &queue) {
        if (behind_resident_ == &queue) behind_resident_ = queue.links.next;
        queues_.remove(queue);
    }

private:
    sys::List<JobQueue> queues_;
    JobQueue *behind_resident_ = nullptr; // the first that comes after it; null if it is last
};

} // namespace thrmgr
