// Builds rows out of loads.
#pragma once

#include "../frame/row.h"
#include "load.h"

namespace bench {

struct Workload {
    std::string name;
    std::string description;
    Load load;
};

// The four workloads of empty jobs, on which the pool's own cost is all that there is to see.
std::vector<Workload> empty_job_workloads();

// Our pool through one interface, tagged "ours".
Contender ours(const std::string &name, api through, Load load);

// A row with "dispatch" and "submit", tagged "ours", and "textbook".
Row row_of(const Workload &workload, const std::vector<Target> &targets);

// Adds every peer, tagged "peer" and "unbounded", or behind a semaphore, "peer" and "bounded".
void add_unbounded_peers(Row &row, const Load &load);
void add_bounded_peers(Row &row, const Load &load);

// Adds "floor" to a row whose jobs come in lockstep. No target names it.
void add_floor(Row &row, Load load);

} // namespace bench
