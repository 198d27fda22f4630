#include "pool/registry.hpp"

#include <algorithm>
#include <memory>

#include "sys/hooks.hpp"

namespace thrmgr {

namespace {

// The default pool's jobs block, so it allows far more threads than there are CPUs.
constexpr int kLeastDefaultThreads = 64;
constexpr int kDefaultThreadsPerCpu = 4;

constinit sys::Mutex list_mutex;
constinit sys::List<Pool> pools GUARDED_BY(list_mutex);
constinit std::uint64_t pools_listed GUARDED_BY(list_mutex) = 0;
constinit Atomic<Pool *> the_default{nullptr};

void repair_after_fork() UNCHECKED_LOCKING {
    sys::Parking::reset_after_fork();
    WaitGraph::reset_after_fork();
    Caller::self().exclusives = nullptr;
    sys::repair_hooks_after_fork();
    std::construct_at(&list_mutex);
    pools.repair_after_fork();
    for (Pool &pool : pools) pool.repair_after_fork();
}

// Handlers that are installed during a fork, as by a host's handler that makes the first pool, miss
// that fork. If this fails, the first pool or group tries again.
[[gnu::constructor]] void watch_forks_from_the_start() {
    sys::repair_after_each_fork(repair_after_fork);
}

Pool *make_default_pool() {
    thrmgr_config_t config = THRMGR_CONFIG_INIT;
    config.name = "default";
    const auto threads = sys::ThreadSettings::of_main_thread();
    const std::optional<int> cpus = usable_cpus(threads);
    if (!cpus) return nullptr;
    config.max_threads = std::max(kLeastDefaultThreads, kDefaultThreadsPerCpu * *cpus);
    Pool *pool = nullptr;
    Pool::create(Settings(config, threads), pool);
    return pool;
}

} // namespace

void list_pool(Pool &pool) {
    const Guard guard(list_mutex);
    pool.id = ++pools_listed;
    pools.push_back(pool);
}

void unlist_pool(Pool &pool) {
    const Guard guard(list_mutex);
    pools.remove(pool);
}

bool listed_pools(sys::Vector<Pool::Reference> &found) {
    if (watch_forks() != 0) return false;
    const Guard guard(list_mutex);
    for (Pool &pool : pools) {
        if (!found.push_back(Pool::Reference(pool))) return false;
    }
    return true;
}

// No lock is held while the pool is made, so a fork cannot leave one locked. A loser of the race
// has started no thread yet.
Pool *default_pool() {
    Pool *existing = the_default.load(std::memory_order_acquire);
    if (existing != nullptr) return existing;
    Pool *made = make_default_pool();
    if (made == nullptr) return nullptr;
    if (the_default.compare_exchange_strong(existing, made, std::memory_order_acq_rel)) return made;
    made->destroy();
    return existing;
}

bool is_default_pool(const Pool &pool) {
    return &pool == the_default.load(std::memory_order_relaxed);
}

int watch_forks() {
    sys::catch_up_with_fork();
    return sys::repair_after_each_fork(repair_after_fork);
}

} // namespace thrmgr
