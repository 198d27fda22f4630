#include "stats/snapshot.hpp"

#include <algorithm>
#include <map>

#include "pool/registry.hpp"
#include "sys/hooks.hpp"

namespace thrmgr {

namespace {

thrmgr_stats_t combine(Pool &pool, const Queue::Census &queue) {
    const Workforce::Census workers = pool.workforce().census();
    return {.size = sizeof(thrmgr_stats_t),
            .threads_live = workers.live,
            .threads_idle = std::max(0, workers.live - queue.active),
            .max_threads = workers.max_threads,
            .queue_max = pool.settings().config.queue_max,
            .queued_single = static_cast<int>(queue.lanes[THRMGR_SINGLE].count),
            .queued_bulk = static_cast<int>(queue.lanes[THRMGR_BULK].count),
            .running = queue.running,
            .accepted = queue.accepted,
            .completed = queue.completed,
            .dropped = queue.dropped,
            .refused = pool.admission().refused(),
            .threads_started = workers.started,
            .threads_reaped = workers.reaped};
}

std::vector<WorkerSnapshot> snapshot_workers(Pool &pool) {
    std::vector<WorkerSnapshot> workers;
    pool.workforce().for_each_activity([&](Activity &activity) {
        const Activity::View view = activity.view();
        workers.push_back({view.busy, sys::now() - view.since, view.label.command.data(),
                           view.label.file.data()});
    });
    return workers;
}

PoolSnapshot snapshot_pool(Pool &pool, Detail detail) {
    const Queue::Census queue = pool.queue().census();
    PoolSnapshot snapshot{.name = pool.settings().name,
                          .id = pool.id,
                          .stats = combine(pool, queue),
                          .waits = queue.lanes,
                          .idle_timeout = pool.settings().idle_timeout,
                          .closed = pool.queue().state() != Queue::State::open,
                          .has_handler = pool.settings().config.handler != nullptr};
    if (detail == Detail::workers) snapshot.workers = snapshot_workers(pool);
    if (detail == Detail::timings) snapshot.timings = pool.workforce().timings();
    return snapshot;
}

} // namespace

thrmgr_stats_t read_stats(Pool &pool) { return combine(pool, pool.queue().census()); }

std::vector<PoolSnapshot> snapshot_pools(Detail detail) {
    std::vector<PoolSnapshot> snapshots;
    for (const Pool::Reference &pool : listed_pools())
        snapshots.push_back(snapshot_pool(*pool, detail));
    std::ranges::reverse(snapshots);
    return snapshots;
}

EngineMemory measure_engines() {
    EngineMemory sum;
    const std::vector<Pool::Reference> pools = listed_pools();
    if (pools.empty()) return sum;
    const sys::HookCall hooks;
    if (hooks->engine_memory == nullptr) return sum;

    // Every job that names an engine is pinned: the host may free it when any of them lets go.
    std::multimap<const cl_engine *, Activity::EnginePin> pins;
    for (const Pool::Reference &pool : pools) {
        pool->workforce().for_each_activity([&](Activity &activity) {
            Activity::EnginePin pin(activity);
            const cl_engine *engine = pin.engine();
            if (engine != nullptr) pins.emplace(engine, std::move(pin));
        });
    }
    while (!pins.empty()) {
        const cl_engine *engine = pins.begin()->first;
        std::size_t used = 0;
        std::size_t total = 0;
        if (hooks->engine_memory(hooks->context, engine, &used, &total) == 0) {
            sum = {sum.engines + 1, sum.used + used, sum.total + total};
        }
        pins.erase(engine);
    }
    return sum;
}

} // namespace thrmgr
