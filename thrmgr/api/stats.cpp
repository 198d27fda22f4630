#include <algorithm>

#include "api/boundary.hpp"
#include "stats/snapshot.hpp"

using namespace thrmgr;
using namespace thrmgr::api;

int thrmgr_get_stats(threadpool_t *pool, thrmgr_stats_t *stats) {
    if (pool == nullptr) return invalid(__func__, "pool is NULL");
    if (stats == nullptr) return invalid(__func__, "stats is NULL");
    const size_t size = stats->size;
    if (const char *fault = fault_in_size(size)) return invalid(__func__, fault);
    thrmgr_stats_t ours = read_stats(unwrap(pool));
    ours.size = size;
    std::memset(stats, 0, size);
    std::memcpy(stats, &ours, std::min(size, sizeof ours));
    return 0;
}

int thrmgr_foreach_stats(void (*visit)(void *arg, const char *name, const thrmgr_stats_t *stats),
                         void *arg) {
    if (visit == nullptr) return invalid(__func__, "visit is NULL");
    std::vector<PoolSnapshot> pools;
    const int result = result_of_allocating(__func__, [&] {
        pools = snapshot_pools(Detail::counts);
        return 0;
    });
    const sys::NoCancel no_cancel;
    for (const PoolSnapshot &pool : pools) visit(arg, pool.name.c_str(), &pool.stats);
    return result;
}
