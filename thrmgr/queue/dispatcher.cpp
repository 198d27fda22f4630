#include "queue/dispatcher.hpp"

#include <algorithm>

namespace thrmgr {

namespace {

// Time is charged on the coarse clock, which may bill a short event for a whole tick. No tick is
// longer than this, so one such event never puts the strands behind the lanes.
constexpr Nanos kAllowedLead = 10 * sys::kMillisecond;
// However slow an event was, the next one waits for no more than the difference.
constexpr Nanos kLongestLead = 2 * kAllowedLead;
// Bounds the time that statistics hold the locks. Queues that have waited longest come first.
constexpr int kQueuesToSample = 64;

} // namespace

// Closing and discarding do not visit each queue, so a queue may turn out to have nothing to start.
Dispatcher::Choice Dispatcher::choose_among_queues() {
    for (;;) {
        const Choice choice = choose_once();
        if (choice.queue == nullptr || may_start(*choice.queue)) return choice;
        update(*choice.queue);
    }
}

Dispatcher::Choice Dispatcher::choose_once() {
    const bool single = has_work(THRMGR_SINGLE);
    const bool bulk = has_work(THRMGR_BULK);
    if (!single && !bulk) events_lead_ = 0;
    JobQueue *strand = events_lead_ > kAllowedLead ? nullptr : strands_.next(single || bulk);
    if (strand != nullptr) {
        lanes_went_last_ = false;
        return {true, THRMGR_SINGLE, strand};
    }
    if (!single && !bulk) return {};
    strands_.note_residents_turn();
    const thrmgr_lane_t lane = choose_lane(single, bulk);
    JobQueue *queue = rotations_[lane].next(fifos_[lane].has_job());
    if (queue == nullptr) rotations_[lane].note_residents_turn();
    return {true, lane, queue};
}

void Dispatcher::charge(bool is_job, Nanos time) {
    events_lead_ = std::clamp<Nanos>(events_lead_ + (is_job ? -time : time), 0, kLongestLead);
}

bool Dispatcher::is_frozen(const JobQueue &queue) const {
    const Node *front = queue.front();
    if (front == nullptr || front->kind == Node::Kind::handler) return false;
    return (is_discarding_ && queue.kind != JobQueue::Kind::forks) ||
           (queue.is_closed && front->is_callback());
}

bool Dispatcher::may_start(const JobQueue &queue) const {
    const bool is_busy = queue.kind == JobQueue::Kind::strand && queue.running_count != 0;
    if (queue.size == 0 || is_busy || queue.cursors != 0) return false;
    return queue.front()->kind == Node::Kind::handler ? queue.purges == 0 : !is_frozen(queue);
}

Rotation &Dispatcher::rotation_of(const JobQueue &queue) {
    return queue.kind == JobQueue::Kind::strand ? strands_ : rotations_[queue.lane];
}

void Dispatcher::set_startable(JobQueue &queue, std::uint32_t count, bool keeps_turn) {
    const std::uint32_t before = std::exchange(queue.startable, count);
    startable_nodes_ = startable_nodes_ - before + count;
    if (before != 0 && count == 0) rotation_of(queue).remove(queue);
    if (before != 0 || count == 0) return;

    if (keeps_turn) return rotation_of(queue).add_first(queue);
    queue.quantum_left = queue.quantum();
    queue.lane = queue.front()->lane;
    // A strand need not wait for a job to start if that is what has just happened.
    const bool passes_resident =
        queue.kind == JobQueue::Kind::strand
            ? lanes_went_last_ || !(has_work(THRMGR_SINGLE) || has_work(THRMGR_BULK))
            : !fifos_[queue.lane].has_job();
    rotation_of(queue).add(queue, passes_resident);
}

void Dispatcher::update(JobQueue &queue) {
    set_startable(queue, !may_start(queue)                      ? 0
                         : queue.kind == JobQueue::Kind::strand ? 1
                                                                : queue.size);
}

void Dispatcher::add(JobQueue &queue, Node &node) {
    queue.store(node);
    node.queued = true;
    ++queue.size;
    ++queued_nodes_;
    queued_callbacks_ += node.is_callback() ? 1 : 0;
    if (node.kind == Node::Kind::job) {
        QueueTimes &times = node_times_[node.lane];
        ++times.count;
        times.sum += static_cast<std::uint64_t>(node.job.queued_at);
        times.newest = std::max(times.newest, node.job.queued_at);
    }
    update(queue);
}

void Dispatcher::remove(JobQueue &queue, Node &node) {
    queue.unstore(node);
    node.queued = false;
    --queue.size;
    --queued_nodes_;
    queued_callbacks_ -= node.is_callback() ? 1 : 0;
    if (node.kind == Node::Kind::job) {
        --node_times_[node.lane].count;
        node_times_[node.lane].sum -= static_cast<std::uint64_t>(node.job.queued_at);
    }
    update(queue);
}

Node &Dispatcher::start_front(JobQueue &queue) {
    Node &node = *queue.front();
    set_startable(queue, 0); // so that what is left goes to the back
    if (queue.kind != JobQueue::Kind::forks) ++queue.running_count;
    --queue.quantum_left;
    remove(queue, node);
    return node;
}

void Dispatcher::end_running(JobQueue &queue, bool may_go_on) {
    --queue.running_count;
    if (queue.kind != JobQueue::Kind::strand || !may_start(queue)) return;
    lanes_went_last_ = false;
    set_startable(queue, 1, may_go_on && queue.quantum_left > 0);
}

QueueTimes Dispatcher::times(thrmgr_lane_t lane) {
    QueueTimes all = fifos_[lane].times();
    const QueueTimes &nodes = node_times_[lane];
    if (nodes.count == 0) return all;
    all = {all.count + nodes.count, all.sum + nodes.sum, std::min(all.oldest, nodes.newest),
           std::max(all.newest, nodes.newest)};
    int left = kQueuesToSample;
    for (const JobQueue &queue : queues(lane)) {
        all.oldest = std::min(all.oldest, queue.front()->job.queued_at);
        if (--left == 0) break;
    }
    return all;
}

} // namespace thrmgr
