// Copies of what the pools are doing, which the text formats and the host read with no lock held.
#pragma once

#include <thrmgr/stats.h>

#include <optional>

#include "pool/pool.hpp"
#include "sys/text.hpp"

namespace thrmgr {

struct WorkerSnapshot {
    bool busy;
    Nanos age; // of its command, its job, or its rest
    sys::Text command;
    sys::Text file;
};

struct PoolSnapshot {
    sys::Text name;
    std::uint64_t id;
    thrmgr_stats_t stats;
    PerLane<LaneWaits> waits;
    Nanos idle_timeout;
    bool closed;
    bool has_handler;
    sys::Vector<WorkerSnapshot> workers{};
    Distributions timings{};
};

struct EngineMemory {
    std::size_t engines = 0;
    std::size_t used = 0;
    std::size_t total = 0;
};

// Newest pool first. False if there is no memory.
enum class Detail { counts, workers, timings };
[[nodiscard]] bool snapshot_pools(Detail detail, sys::Vector<PoolSnapshot> &snapshots);

// Sums the host's figures over the distinct engines that running jobs have named. Nothing if there
// is no memory.
std::optional<EngineMemory> measure_engines();

} // namespace thrmgr
