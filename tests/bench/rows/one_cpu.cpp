// Pinned to one CPU, where spinning cannot help, beside the bounded peers.
#include "../load/contenders.h"

namespace bench {
namespace {

std::vector<Row> rows() {
    std::vector<Row> rows;
    for (Workload workload : empty_job_workloads()) {
        workload.name = "one-cpu/" + workload.name;
        workload.description += ", on one CPU";
        workload.load.machine = Machine::kOneCpu;
        workload.load.jobs = 50'000;
        add_bounded_peers(rows.emplace_back(row_of(workload, {{"ours", "bounded", 2}})),
                          workload.load);
    }
    return rows;
}

const bool kAdded = add_rows(Suite::kBench, rows);

} // namespace
} // namespace bench
