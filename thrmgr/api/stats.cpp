#include <algorithm>

#include "api/boundary.hpp"
#include "stats/clamd_format.hpp"
#include "stats/prometheus_format.hpp"
#include "stats/snapshot.hpp"

using namespace thrmgr;
using namespace thrmgr::api;

int thrmgr_get_stats(threadpool_t *pool, thrmgr_stats_t *stats) {
    if (pool == nullptr) return invalid(__func__, "pool is NULL");
    if (stats == nullptr) return invalid(__func__, "stats is NULL");
    const size_t size = stats->size;
    if (const char *fault = fault_in_size(size)) return invalid(__func__, fault);
    thrmgr_stats_t ours = unwrap(pool).stats().counts;
    ours.size = size;
    std::memset(stats, 0, size);
    std::memcpy(stats, &ours, std::min(size, sizeof ours));
    return 0;
}

int thrmgr_foreach_stats(void (*visit)(void *arg, const char *name, const thrmgr_stats_t *stats),
                         void *arg) {
    if (visit == nullptr) return invalid(__func__, "visit is NULL");
    sys::Vector<PoolSnapshot> pools;
    if (!snapshot_pools(Detail::counts, pools)) return explain(__func__, ENOMEM);
    const sys::NoCancel no_cancel;
    for (const PoolSnapshot &pool : pools) visit(arg, pool.name.c_str(), &pool.stats);
    return 0;
}

int thrmgr_format_stats(thrmgr_format_t format, char **text) {
    if (text == nullptr) return invalid(__func__, "text is NULL");
    *text = nullptr;
    if (!is_either(format, THRMGR_FORMAT_CLAMD, THRMGR_FORMAT_PROMETHEUS))
        return invalid(__func__, "format is unknown");
    sys::Text report = format == THRMGR_FORMAT_CLAMD ? clamd_report() : prometheus_report();
    if (format == THRMGR_FORMAT_CLAMD) report.add('\n');
    if (!report.failed()) *text = strdup(report.c_str());
    return *text != nullptr ? 0 : explain(__func__, ENOMEM);
}

int thrmgr_set_watchdog(threadpool_t *pool, int limit_ms, thrmgr_watchdog_fn report, void *arg) {
    if (pool == nullptr) return invalid(__func__, "pool is NULL");
    if (report != nullptr && limit_ms < 1) return invalid(__func__, "limit_ms is below 1");
    return result_of(__func__,
                     unwrap(pool).set_watchdog(limit_ms * sys::kMillisecond, report, arg));
}
