#include "pool/registry.hpp"

#include <memory>

#include "sys/hooks.hpp"

namespace thrmgr {

namespace {

constinit sys::Mutex list_mutex;
constinit sys::List<ListedPool> pools GUARDED_BY(list_mutex);
constinit std::uint64_t pools_listed GUARDED_BY(list_mutex) = 0;

void repair_after_fork() UNCHECKED_LOCKING {
    WaitGraph::reset_after_fork();
    // The pools start anew, and know neither this thread nor what it holds.
    ThreadContext::self().employer = nullptr;
    ThreadContext::self().exclusives = nullptr;
    sys::repair_hooks_after_fork();
    std::construct_at(&list_mutex);
    pools.repair_after_fork();
    for (ListedPool &pool : pools) pool.repair_after_fork();
}

// Handlers that are installed during a fork, as by a host's handler that makes the first pool, miss
// that fork. If this fails, the first pool or group tries again.
[[gnu::constructor]] void install_fork_handlers_at_load() {
    sys::repair_after_each_fork(repair_after_fork);
}

} // namespace

void list_pool(ListedPool &pool) {
    const Guard guard(list_mutex);
    pool.id = ++pools_listed;
    pools.push_back(pool);
}

void unlist_pool(ListedPool &pool) {
    const Guard guard(list_mutex);
    pools.remove(pool);
}

bool listed_pools(sys::Vector<sys::Ref<ListedPool>> &found) {
    if (install_fork_handlers() != 0) return false;
    const Guard guard(list_mutex);
    for (ListedPool &pool : pools) {
        if (!found.push_back(sys::Ref<ListedPool>(pool))) return false;
    }
    return true;
}

int install_fork_handlers() {
    sys::catch_up_with_fork();
    return sys::repair_after_each_fork(repair_after_fork);
}

} // namespace thrmgr
