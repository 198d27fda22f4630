// Dropping queued jobs. All are taken out first, then running jobs are told, and only then do the
// drops run, on the calling thread: so no worker that the cancellation frees can start one of them.
#pragma once

#include "pool/job.hpp"

namespace thrmgr {

void terminate_group(Group &group);

// The pool refuses new jobs already. `cancelled` is the flag that its running jobs see.
void discard_queued(Pool &pool, Atomic<bool> &cancelled);

} // namespace thrmgr
