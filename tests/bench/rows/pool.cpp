// The pool's workloads, beside every peer.
#include "../load/contenders.h"

namespace bench {
namespace {

std::vector<Row> rows() {
    std::vector<Row> rows;
    const auto add = [&](const Workload &workload, const std::vector<Target> &targets) {
        Row &row = rows.emplace_back(row_of(workload, targets));
        row.name = "pool/" + row.name;
        add_unbounded_peers(row, workload.load);
        add_bounded_peers(row, workload.load);
    };
    for (const Workload &workload : empty_job_workloads()) {
        add(workload, {{"ours", "unbounded", 2}, {"ours", "bounded", 4}});
    }
    add({"1us", "1 us jobs", {.pool = sized(1, 2, 1024), .jobs = 100'000, .work = computing(1000)}},
        {{"ours", "peer", 0.93}});
    add({"20us",
         "20 us jobs",
         {.pool = sized(1, 10, 100), .jobs = 10'000, .work = computing(20'000)}},
        {{"ours", "peer", 0.95}});
    add({"sleeps",
         "2 ms sleeps",
         {.pool = sized(1, 48, 200), .jobs = 4800, .work = {.sleep_ns = 2'000'000}}},
        {{"ours", "peer", 0.95}});

    add({"few-sleep",
         "One job in 256 sleeps 60 us, the rest are empty",
         {.pool = sized(1, 16, 4096), .work = {.sleep_ns = 60'000, .one_in = 256}}},
        {{"ours", "unbounded", 1}, {"ours", "bounded", 4}});
    Work few_compute = computing(120'000);
    few_compute.one_in = 512;
    add({"few-compute",
         "One job in 512 computes for 120 us, the rest are empty",
         {.pool = sized(1, 2, 4096), .work = few_compute}},
        {{"ours", "unbounded", 0.9}, {"ours", "bounded", 1.7}});

    const pool_spec pool = sized(1, 2, 1024);
    const Load lockstep{.pool = pool,
                        .jobs = 4000,
                        .pace = Pace::kLockstep,
                        .stamped = true,
                        .figure = &Sample::p50};
    add({"back-to-back", "Submit to start, each job once the one before has started", lockstep},
        {{"ours", "peer", 2}});
    add_floor(rows.back(), lockstep);

    // These two go together: a pool can win the first by spinning, and then loses the second.
    Load sparse{.pool = pool, .jobs = 200, .pace = Pace::kSpaced, .gap_ns = 1'000'000};
    const Target near_glib{"ours", "glib", within_percent(15)};
    sparse.figure = &Sample::cpu;
    add({"idle-cpu", "CPU time of the whole process, at one job a ms", sparse}, {near_glib});
    sparse.stamped = true;
    sparse.figure = &Sample::p50;
    add({"idle-wake", "Submit to start, after 1 ms idle", sparse}, {near_glib});
    return rows;
}

const bool kAdded = add_rows(Suite::kBench, rows);

} // namespace
} // namespace bench
