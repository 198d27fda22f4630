#include "queue/push.hpp"

namespace thrmgr {

// A finishing pool still takes forks, so that the jobs which it is finishing can end.
int refusal(Queues &queues, const Submission &submission) {
    const JobQueue *queue = submission.queue;
    const bool is_fork = queue != nullptr && queue->kind == JobQueue::Kind::forks;
    if (const Node *node = submission.node; node != nullptr && queue != nullptr) {
        if (node->kind == Node::Kind::handler) return 0;
        if (queue->is_closed) return node->is_callback() ? EALREADY : ESHUTDOWN;
        if (node->is_callback()) return 0;
    }
    if (queues.phase > (is_fork ? Phase::finishing : Phase::open)) return ESHUTDOWN;
    return submission.share != nullptr ? group_of(*submission.share).refusal(submission.classic)
                                       : 0;
}

int detail::room_after_flush(Queues &queues, const Bounds &bounds, Push::Entry entry) {
    if (queues.local_queues.empty() || queues.slots.room(false) > 0) return 0;
    const Guard guard(queues.head_lock);
    queues.flush_all();
    return room(bounds, entry);
}

bool detail::extend(Queues &queues, Fifo &fifo) {
    if (fifo.advance()) return true;
    const Guard guard(queues.head_lock);
    return fifo.extend();
}

int try_push_node(Queues &queues, Submission &submission, Push &push) {
    Wakeups wakeups;
    const Guard tail(queues.tail_lock);
    const Guard head(queues.head_lock);
    return push_node_locked(queues, submission, push, wakeups);
}

int push_node_locked(Queues &queues, Submission &submission, Push &push, Wakeups &wakeups) {
    JobQueue &queue = *submission.queue;
    Node &node = *submission.node;
    if (const int error = refusal(queues, submission)) return error;
    if (node.queued || node.retired) return EALREADY;
    const Bounds bounds = bounds_of(queues, submission);
    if (submission.is_job() && queues.slots.room(false) <= 0) queues.flush_all();
    if (detail::room(bounds, push.entry) <= 0) return EAGAIN;
    // A strand that has a turn coming, or is running, has no use for another worker.
    const bool adds_work =
        queue.kind != JobQueue::Kind::strand || (queue.startable == 0 && queue.running_count == 0);
    if (adds_work && !detail::note_need_for_worker(queues, push)) return kNeedsWorker;
    if (!detail::join_group(submission, 1, wakeups)) return kWrongKind;

    detail::take_slots(bounds, 1);
    if (submission.is_job()) {
        ++queues.accepted;
        node.job.queued_at = sys::coarse_now();
    }
    queues.add_node(queue, node);
    if (adds_work) {
        queues.note_arrival();
        queues.queue_waiters.wake_helpers(wakeups, &queue);
    }
    if (!submission.jobs.empty()) submission.jobs = submission.jobs.subspan(1);
    return 0;
}

int accept_unqueued(Queues &queues, Submission &submission, RunningJob &job) {
    Wakeups wakeups;
    const Guard tail(queues.tail_lock);
    const Guard head(queues.head_lock);
    if (const int error = refusal(queues, submission)) return error;
    if (!detail::join_group(submission, 1, wakeups)) return kWrongKind;
    ++queues.accepted;
    ++queues.unfinished;

    job = {.node = submission.node, .holds_slot = false, .outermost = false};
    job.begin(job.node != nullptr ? job.node->job
                                  : submission.make_job(submission.jobs.front(), 0));
    job.queued_at = sys::coarse_now();
    if (JobQueue *queue = submission.queue;
        queue != nullptr && queue->kind != JobQueue::Kind::forks) {
        if (queue->is_idle()) queue->retain();
        ++queue->running_count;
        job.queue = queue;
        job.node->running = true;
    }
    if (!submission.jobs.empty()) submission.jobs = submission.jobs.subspan(1);
    return 0;
}

} // namespace thrmgr
