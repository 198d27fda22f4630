// The process's list of pools, and what a fork does to them.
#pragma once

#include "sys/vector.hpp"
#include "workers/engine.hpp"

namespace thrmgr {

class ListedPool : public Engine {
public:
    // Called in the child, before any other work of the library. It must not log.
    virtual void repair_after_fork() = 0;

    sys::Links<ListedPool> links;
    std::uint64_t id = 0; // no other pool of the process has had it

protected:
    using Engine::Engine;
};

void list_pool(ListedPool &pool);
void unlist_pool(ListedPool &pool);

// Appends them, oldest first. False if there is no memory.
[[nodiscard]] bool listed_pools(sys::Vector<sys::Ref<ListedPool>> &found);

// Every call that makes a handle, or reads or sets what all pools share, calls this first.
// Returns 0 or ENOMEM.
int install_fork_handlers();

} // namespace thrmgr
