#include "queue/queues.hpp"

#include <algorithm>

namespace thrmgr {

namespace {
// A local queue gets at most this part of the free slots, so that reserving rarely fills the pool.
constexpr int kReservedShare = 4;
constexpr int kLeastReserved = 4;
} // namespace

Queues::Queues(PoolIdentity &owner, int queue_max, Phase initial)
    : slots(queue_max, freed_slots),
      bulk_slots(std::max(1, queue_max / 2), freed_bulk_slots),
      pool(owner),
      phase(initial) {}

// A drain ends however busy the watches and timers are, since it waits only for earlier callbacks.
void Queues::add_node(JobQueue &queue, Node &node) {
    if (queue.kind != JobQueue::Kind::forks && queue.is_idle()) queue.retain();
    const bool is_callback = node.kind == Node::Kind::callback;
    node.awaited = is_callback ? drain_waiters.empty() : node.kind != Node::Kind::round;
    awaited_callbacks += is_callback && node.awaited ? 1 : 0;
    unfinished += node.awaited ? 1 : 0;
    dispatcher.add(queue, node);
}

bool Queues::reserve_for(LocalQueue &local) {
    const Guard tail(tail_lock);
    if (phase > Phase::finishing || wake_state == WakeState::none || !slots.line.empty() ||
        !bulk_slots.line.empty()) {
        return false;
    }
    const Guard head(head_lock);
    flush(local);
    const int count =
        std::min(LocalQueue::kMostSlots, (slots.limit() - slots.used()) / kReservedShare);
    if (count < kLeastReserved) return false;
    slots.take(count);
    local.open(count);
    local_queues.push_back(local);
    open_local_queues.fetch_add(1, std::memory_order_relaxed);
    return true;
}

// Nobody needs waking. No local queue opens while a producer waits for room, and none takes a job
// for which a helper waits.
void Queues::flush(LocalQueue &local) {
    if (!local.is_open()) return;
    LocalQueue::Account account = local.close();
    if (!account.queued.empty()) note_arrival();
    while (Node *node = account.queued.pop_front()) {
        add_node(static_cast<Share *>(node->job.membership)->forks, *node);
        ++accepted;
    }
    slots.take(-account.unused);
    accepted += account.completed + static_cast<std::uint64_t>(account.running);
    completed += account.completed;
    running_jobs += account.running;
    unfinished += static_cast<std::uint64_t>(account.running);
    local_queues.remove(local);
    open_local_queues.fetch_sub(1, std::memory_order_relaxed);
}

} // namespace thrmgr
