// Waiting for a group, which a worker does by running the group's jobs.
#pragma once

#include "queue/group.hpp"
#include "sys/deadline.hpp"

namespace thrmgr {

int wait_for_group(Group &group, sys::Deadline deadline);

// For a caller that has no way to fail. Where waiting could never end, it runs the group's queued
// jobs itself, of whichever pool. Returns EDEADLK if it had to leave out jobs on its own stack,
// and ENOMEM if that stack has no room for another job.
int wait_for_group_regardless(Group &group);

} // namespace thrmgr
