#include "stats/snapshot.hpp"

#include <algorithm>

#include "sys/hooks.hpp"

namespace thrmgr {

namespace {

bool snapshot_workers(Pool &pool, sys::Vector<WorkerSnapshot> &workers) {
    bool complete = true;
    pool.for_each_activity([&](Activity &activity) {
        const Activity::View view = activity.view();
        WorkerSnapshot worker{view.busy, sys::now() - view.since,
                              sys::Text::of(view.label.command.data()),
                              sys::Text::of(view.label.file.data())};
        complete = complete && !worker.command.failed() && !worker.file.failed() &&
                   workers.push_back(std::move(worker));
    });
    return complete;
}

bool snapshot_pool(Pool &pool, Detail detail, sys::Vector<PoolSnapshot> &snapshots) {
    const PoolStats stats = pool.stats();
    PoolSnapshot snapshot{.name = sys::Text::of(pool.settings.name),
                          .id = pool.id,
                          .stats = stats.counts,
                          .waits = stats.waits,
                          .idle_timeout = pool.settings.idle_timeout,
                          .closed = stats.is_closed,
                          .has_handler = pool.settings.config.handler != nullptr};
    if (detail == Detail::workers && !snapshot_workers(pool, snapshot.workers)) return false;
    if (detail == Detail::timings) snapshot.timings = pool.timings();
    return !snapshot.name.failed() && snapshots.push_back(std::move(snapshot));
}

} // namespace

bool snapshot_pools(Detail detail, sys::Vector<PoolSnapshot> &snapshots) {
    sys::Vector<sys::Ref<Pool>> pools;
    if (!Pool::list_all(pools)) return false;
    for (const sys::Ref<Pool> &pool : pools) {
        if (!snapshot_pool(*pool, detail, snapshots)) return false;
    }
    std::ranges::reverse(snapshots);
    return true;
}

std::optional<EngineMemory> measure_engines() {
    EngineMemory sum;
    sys::Vector<sys::Ref<Pool>> pools;
    if (!Pool::list_all(pools)) return std::nullopt;
    if (pools.empty()) return sum;
    const sys::HookCall hooks;
    if (hooks->engine_memory == nullptr) return sum;

    // Every job that names an engine is pinned: the host may free it when any of them lets go.
    sys::Vector<std::optional<Activity::EnginePin>> pins;
    bool complete = true;
    for (const sys::Ref<Pool> &pool : pools) {
        pool->for_each_activity([&](Activity &activity) {
            Activity::EnginePin pin(activity);
            if (pin.engine() != nullptr && !pins.push_back(std::move(pin))) complete = false;
        });
    }
    if (!complete) return std::nullopt;
    for (const auto &next : pins) {
        if (!next) continue;
        const cl_engine *engine = next->engine();
        std::size_t used = 0;
        std::size_t total = 0;
        if (hooks->engine_memory(hooks->context, engine, &used, &total) == 0) {
            sum = {sum.engines + 1, sum.used + used, sum.total + total};
        }
        for (auto &pin : pins) {
            if (pin && pin->engine() == engine) pin.reset();
        }
    }
    return sum;
}

} // namespace thrmgr
