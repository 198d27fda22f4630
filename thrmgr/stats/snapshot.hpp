// Copies of what the pools are doing, which the text formats and the host read with no lock held.
#pragma once

#include <thrmgr/stats.h>

#include <string>
#include <vector>

#include "pool/pool.hpp"

namespace thrmgr {

struct WorkerSnapshot {
    bool busy;
    Nanos age; // of its command, its job, or its rest
    std::string command;
    std::string file;
};

struct PoolSnapshot {
    std::string name;
    std::uint64_t id;
    thrmgr_stats_t stats;
    PerLane<LaneWaits> waits;
    Nanos idle_timeout;
    bool closed;
    bool has_handler;
    std::vector<WorkerSnapshot> workers{};
    Distributions timings{};
};

struct EngineMemory {
    std::size_t engines = 0;
    std::size_t used = 0;
    std::size_t total = 0;
};

thrmgr_stats_t read_stats(Pool &pool);

// Newest pool first. Both throw std::bad_alloc.
enum class Detail { counts, workers, timings };
std::vector<PoolSnapshot> snapshot_pools(Detail detail);

// Sums the host's figures over the distinct engines that running jobs have named.
EngineMemory measure_engines();

} // namespace thrmgr
