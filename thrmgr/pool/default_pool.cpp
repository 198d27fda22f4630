#include "pool/default_pool.hpp"

#include <algorithm>

namespace thrmgr {

namespace {

// The default pool's jobs block, so it allows far more threads than there are CPUs.
constexpr int kLeastDefaultThreads = 64;
constexpr int kDefaultThreadsPerCpu = 4;

constinit Atomic<Pool *> the_default{nullptr};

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

} // namespace thrmgr
