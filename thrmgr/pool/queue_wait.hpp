// Waiting for the work of a strand or a scheduler, which a worker may do by running it.
#pragma once

#include "wait/wait.hpp"
#include "workers/engine.hpp"

namespace thrmgr {

struct QueueGoal {
    // The wait ends when this node is retired and has returned. With none, when the queue is idle.
    const Node *node = nullptr;
    // It also ends when one of these flags is raised, as by the end of any one job.
    Wait::Interruption interruption{};
    bool may_help = false;
};

// Returns 0 or EDEADLK. Work of the queue that waits for a node gets 0 at once.
int wait_for_queue(Engine &engine, JobQueue &queue, const QueueGoal &goal);

// Runs the queue's next work, if it may start and the caller may help. False otherwise.
bool help_queue(Engine &engine, JobQueue &queue);

// Could the queue's work go on? See Sleeper::can_end.
struct Advance {
    bool waiter_helps = false;
    bool one_job_is_enough = false;
};
bool can_advance(Engine &engine, JobQueue &queue, Advance advance, Liveness &liveness);

} // namespace thrmgr
