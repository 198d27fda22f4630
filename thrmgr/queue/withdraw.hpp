// Taking queued work out so that it never runs. Its slots are free at once. Long queues are gone
// through in batches, between which the locks are free.
#pragma once

#include "queue/drop_list.hpp"
#include "queue/pop.hpp"

namespace thrmgr {

// These two add to the list, and a drain waits for each such job until end_drop. They return false
// if the list filled up first. No job may be accepted meanwhile that they would take.
bool withdraw_jobs_of(Queues &queues, Share &share, DropList &list);
bool withdraw_all_but_classic(Queues &queues, DropList &list);
void end_drop(Queues &queues, const Job &job, Deferred &deferred);

// Takes out a node of a strand or a scheduler. The caller disposes of a strand's. True if the
// queue's follow_up is to be called.
[[nodiscard]] bool withdraw_node(Queues &queues, JobQueue &queue, Node &node, Deferred &deferred)
    REQUIRES(queues.tail_lock, queues.head_lock);

// For after a change that may decide whether the queue can start work.
void update_queue(Queues &queues, JobQueue &queue, Deferred &deferred)
    REQUIRES(queues.tail_lock, queues.head_lock);

// Frees the memory that the fifos do not use.
void trim(Queues &queues, bool keep_spares);

} // namespace thrmgr
