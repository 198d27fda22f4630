// Cancelling queued work. All of it is taken out first, then running jobs are told, and only then
// do the drops run, on the calling thread: so no worker that the cancellation frees can start any.
#pragma once

#include "pool/client.hpp"
#include "workers/engine.hpp"

namespace thrmgr {

void terminate_group(Group &group);

// Refuses new work, shuts the clients down and, with THRMGR_DISCARD, drops what is queued.
void close_pool(Engine &engine, Clients &clients, thrmgr_close_t mode);

// From now on the queue takes only handlers, and starts no callback.
void close_queue(Engine &engine, JobQueue &queue);

// Takes a node of a strand or a scheduler out, if it is queued.
enum class NodeState : std::uint8_t { was_queued, running, neither };
enum class Withdrawal : std::uint8_t {
    retire, // it is never queued again
    cancel, // if it is running, thrmgr_cancelled is true in it
};
NodeState withdraw(Engine &engine, JobQueue &queue, Node &node, Withdrawal how);

// Takes out all of a scheduler's queued requests. None may be accepted meanwhile.
void withdraw_all(Engine &engine, JobQueue &queue);

// Takes out a strand's events that match, calls their drops, and returns how many there were. Null
// matches anything.
std::size_t purge(Engine &engine, JobQueue &strand, thrmgr_fn run, void *arg);

} // namespace thrmgr
