// Dropping queued jobs. All are taken out first, then running jobs are told, and only then do the
// drops run, on the calling thread: so no worker that the cancellation frees can start one of them.
#pragma once

#include "pool/job.hpp"

namespace thrmgr {

void terminate_group(Group &group);

// Closes the pool too.
void discard_queued(Pool &pool);

} // namespace thrmgr
