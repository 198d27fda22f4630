// The process's list of pools, the default pool, and what a fork does to them.
#pragma once

#include "pool/pool.hpp"
#include "sys/vector.hpp"

namespace thrmgr {

void list_pool(Pool &pool);
void unlist_pool(Pool &pool);

// Appends them, oldest first. False if there is no memory.
[[nodiscard]] bool listed_pools(sys::Vector<Pool::Reference> &found);

// Null if it cannot be made.
Pool *default_pool();
bool is_default_pool(const Pool &pool);

// Every call that makes a handle, or reads or sets what all pools share, calls this first.
// Returns 0 or ENOMEM.
int watch_forks();

} // namespace thrmgr
