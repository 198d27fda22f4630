#include "pool/registry.hpp"

#include <algorithm>
#include <new>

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
constinit Atomic<bool> watching_forks{false};

// Threads that race to install the handlers may each succeed, so only the outermost call acts.
struct ForkDepth {
    int handlers;
};

// With these locks held, the child gets every list whole, and can free what it does not keep.
void before_fork() UNCHECKED_LOCKING {
    if (sys::per_thread<ForkDepth>().handlers++ != 0) return;
    list_mutex.lock();
    Service::lock_for_fork();
    for (Pool &pool : pools) pool.lock_for_fork();
    sys::lock_hooks_for_fork();
}

void after_fork(bool in_child) UNCHECKED_LOCKING {
    if (--sys::per_thread<ForkDepth>().handlers != 0) return;
    if (in_child) {
        Birth::note_fork();
        sys::Parking::reset_after_fork();
        WaitGraph::reset_after_fork();
        Caller::self().exclusives = nullptr;
    }
    sys::unlock_hooks_after_fork(in_child);
    for (Pool &pool : pools) pool.unlock_after_fork(in_child);
    Service::unlock_after_fork(in_child);
    list_mutex.unlock();
}

Pool *make_default_pool() try {
    thrmgr_config_t config = THRMGR_CONFIG_INIT;
    config.name = "default";
    const auto threads = sys::ThreadSettings::of_main_thread();
    const int cpus = Settings(config, threads).config.max_threads;
    config.max_threads = std::max(kLeastDefaultThreads, kDefaultThreadsPerCpu * cpus);
    Pool *pool = nullptr;
    Pool::create(Settings(config, threads), pool);
    return pool;
} catch (const std::bad_alloc &) {
    return nullptr;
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

std::vector<Pool::Reference> listed_pools() {
    std::vector<Pool::Reference> found;
    if (!watching_forks.load(std::memory_order_acquire)) return found;
    const Guard guard(list_mutex);
    for (Pool &pool : pools) found.emplace_back(pool);
    return found;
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
    if (watching_forks.load(std::memory_order_acquire)) return 0;
    const int error = sys::on_fork(
        before_fork, [] { after_fork(false); }, [] { after_fork(true); });
    if (error == 0) watching_forks.store(true, std::memory_order_release);
    return error;
}

} // namespace thrmgr
