// Shutdown handlers, which must run even if the pool has no worker and none can start.
#pragma once

#include "workers/engine.hpp"

namespace thrmgr {

// It cannot fail. The caller holds up drains.
void post_handlers(Engine &engine, JobQueue &strand, NodeList handlers);

// Runs the strand's queued handlers on this thread, if no worker is to be had.
void run_handlers_if_no_worker(Engine &engine, JobQueue &strand);

} // namespace thrmgr
