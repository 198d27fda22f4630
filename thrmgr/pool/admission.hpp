// Letting work into a pool or a strand that is full: waiting in line, and what a worker does when
// it would be waiting for itself.
#pragma once

#include "sys/deadline.hpp"
#include "workers/engine.hpp"

namespace thrmgr {

// For a submission that has just found no room. Accepts the node, or at least one of the jobs, and
// returns 0; or returns why not. The caller keeps the pool and the queue alive.
int wait_for_room(Engine &engine, Submission &submission, sys::Deadline &deadline);

} // namespace thrmgr
