// The process-wide pool for blocking jobs.
#pragma once

#include "pool/pool.hpp"

namespace thrmgr {

// Null if it cannot be made.
Pool *default_pool();
bool is_default_pool(const Pool &pool);

} // namespace thrmgr
