// Waiting for a group, which a worker does by running the group's jobs.
#pragma once

#include "pool/group.hpp"
#include "sys/deadline.hpp"

namespace thrmgr {

int wait_for_group(Group &group, sys::Deadline deadline);

// For a caller that has no way to fail. Where waiting could never end, it runs the group's queued
// jobs itself, of whichever pool. Returns EDEADLK if it had to leave out jobs on its own stack.
int wait_for_group_regardless(Group &group);

// The pool whose jobs the caller may run while it waits without a time limit, or null.
Pool *pool_to_help();

// Runs one of the group's queued jobs in that pool. False if there is none.
bool run_job_of(Group &group, Pool &pool);

} // namespace thrmgr
