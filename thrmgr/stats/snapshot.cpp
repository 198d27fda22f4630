#include "stats/snapshot.hpp"

#include <algorithm>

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

bool snapshot_workers(Pool &pool, sys::Vector<WorkerSnapshot> &workers) {
    bool complete = true;
    pool.workforce().for_each_activity([&](Activity &activity) {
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
    const Queue::Census queue = pool.queue().census();
    PoolSnapshot snapshot{.name = sys::Text::of(pool.settings().name),
                          .id = pool.id,
                          .stats = combine(pool, queue),
                          .waits = queue.lanes,
                          .idle_timeout = pool.settings().idle_timeout,
                          .closed = pool.queue().state() != Queue::State::open,
                          .has_handler = pool.settings().config.handler != nullptr};
    if (detail == Detail::workers && !snapshot_workers(pool, snapshot.workers)) return false;
    if (detail == Detail::timings) snapshot.timings = pool.workforce().timings();
    return !snapshot.name.failed() && snapshots.push_back(std::move(snapshot));
}

} // namespace

thrmgr_stats_t read_stats(Pool &pool) { return combine(pool, pool.queue().census()); }

bool snapshot_pools(Detail detail, sys::Vector<PoolSnapshot> &snapshots) {
    sys::Vector<Pool::Reference> pools;
    if (!listed_pools(pools)) return false;
    for (const Pool::Reference &pool : pools) {
        if (!snapshot_pool(*pool, detail, snapshots)) return false;
    }
    std::ranges::reverse(snapshots);
    return true;
}

std::optional<EngineMemory> measure_engines() {
    EngineMemory sum;
    sys::Vector<Pool::Reference> pools;
    if (!listed_pools(pools)) return std::nullopt;
    if (pools.empty()) return sum;
    const sys::HookCall hooks;
    if (hooks->engine_memory == nullptr) return sum;

    // Every job that names an engine is pinned: the host may free it when any of them lets go.
    sys::Vector<std::optional<Activity::EnginePin>> pins;
    bool complete = true;
    for (const Pool::Reference &pool : pools) {
        pool->workforce().for_each_activity([&](Activity &activity) {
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
