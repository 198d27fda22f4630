#include "queue/pop.hpp"

namespace thrmgr {

namespace {

void follow_up(void *queue) {
    sys::Ref<JobQueue>::adopt(static_cast<JobQueue *>(queue))->follow_up();
}

} // namespace

void leave_queue(Queues &queues, JobQueue &queue, const Node &node, Wakeups &wakeups) {
    if (node.kind == Node::Kind::event) {
        Capacity &capacity = *queue.capacity();
        free_slot(capacity, capacity.freed(), wakeups);
    } else if (node.kind == Node::Kind::job && node.lane == THRMGR_BULK) {
        free_slot(queues.bulk_slots, queues.freed_bulk_slots, wakeups);
    } else if (node.kind == Node::Kind::callback && node.awaited) {
        --queues.awaited_callbacks;
    }
}

void start_node(Queues &queues, JobQueue &queue, RunningJob &job, bool outermost,
                Wakeups &wakeups) {
    Node &node = queues.dispatcher.start_front(queue);
    leave_queue(queues, queue, node, wakeups);
    node.running = true;
    node.retired = node.retired || node.kind == Node::Kind::handler;
    const bool is_job = node.kind == Node::Kind::job;
    job = {.queue = queue.kind != JobQueue::Kind::forks ? &queue : nullptr,
           .node = &node,
           .is_job = is_job,
           .holds_slot = is_job,
           .awaited = node.awaited,
           .outermost = outermost};
    job.begin(node.job);
    queues.running_jobs += is_job ? 1 : 0;
    queues.active_threads += outermost ? 1 : 0;
}

bool has_job_of(Queues &queues, Share &share) {
    return share.forks.size != 0 || queues.dispatcher.fifo(THRMGR_SINGLE).oldest_of(share) != 0 ||
           queues.dispatcher.fifo(THRMGR_BULK).oldest_of(share) != 0;
}

bool start_job_of(Queues &queues, Share &share, RunningJob &job, bool outermost, Wakeups &wakeups) {
    for (const thrmgr_lane_t lane : kLanes) {
        Fifo &fifo = queues.dispatcher.fifo(lane);
        const Ticket ticket = fifo.oldest_of(share);
        if (ticket == 0) continue;
        detail::start_from_fifo(queues, lane, fifo.take(ticket), job, outermost, wakeups);
        return true;
    }
    if (share.forks.size == 0) return false;
    start_node(queues, share.forks, job, outermost, wakeups);
    return true;
}

// The follow-up stands in for the job, so a drain or exclusive mode waits for it too.
bool detail::end_in_queue(Queues &queues, RunningJob &job, bool may_go_on, Deferred &deferred) {
    Node &node = *job.node;
    if (job.queue == nullptr) {
        deferred.node = &node;
        return false;
    }
    auto &queue = *static_cast<JobQueue *>(job.queue);
    node.running = false;
    queues.dispatcher.end_running(queue, may_go_on);
    queues.queue_waiters.wake_all(deferred.wakeups, &queue);
    if (queue.is_idle()) deferred.idle_queue = sys::Ref<JobQueue>::adopt(&queue);
    if (queue.kind == JobQueue::Kind::strand) deferred.node = &node;
    if (!queue.on_end(node, true, deferred.wakeups)) return false;
    queue.retain();
    job = {.run = follow_up,
           .arg = &queue,
           .is_job = false,
           .holds_slot = false,
           .awaited = job.awaited,
           .outermost = job.outermost};
    return true;
}

// A strand that waits for its turn may never get one, if every worker is waiting for room in it.
void wake_helpers_of(JobQueue &queue, Wakeups &wakeups) {
    if (queue.kind == JobQueue::Kind::strand && queue.startable != 0)
        queue.capacity()->line.wake_first_helper(wakeups);
}

void wake_idle_waiters(Queues &queues, Deferred &deferred) {
    const bool is_held = queues.exclusive_owner() != nullptr;
    if (queues.active_threads <= 1) queues.exclusive_waiters.wake_all(deferred.wakeups);
    if (!queues.is_drained(is_held)) return;
    queues.drain_waiters.wake_all(deferred.wakeups);
    if (!queues.is_drained(false)) return;
    ++queues.times_drained;
    if (std::exchange(queues.is_abandoned, false)) deferred.is_last_work = true;
}

bool complete(Queues &queues, RunningJob &job, Deferred &deferred) {
    const Guard guard(queues.head_lock);
    auto *queue = static_cast<JobQueue *>(job.queue);
    const bool has_follow_up = detail::end(queues, job, false, deferred);
    if (queue != nullptr) {
        wake_helpers_of(*queue, deferred.wakeups);
        deferred.needs_worker = queue->kind == JobQueue::Kind::strand && queue->startable != 0;
    }
    wake_idle_waiters(queues, deferred);
    return has_follow_up;
}

} // namespace thrmgr
