// What a worker's thread does, from its start to its exit.
#pragma once

namespace thrmgr {

// Takes the thread's Worker, whose pool is an Engine.
void *worker_thread_main(void *worker);

} // namespace thrmgr
