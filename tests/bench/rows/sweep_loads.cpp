// The sweep: loads that nobody tuned to, none of which the textbook pool may win.
#include <algorithm>

#include "../load/contenders.h"

namespace bench {
namespace {

constexpr uint64_t kJobs = 40'000;
constexpr uint64_t kJobsForP999 = 1000;

class Sweep {
public:
    std::vector<Row> rows() {
        sizes();
        job_lengths();
        bursts();
        features();
        machines();
        latencies();
        return rows_;
    }

private:
    void add(const std::string &name, const std::string &description, const Load &load) {
        std::vector<Target> targets{{"ours", "textbook"}};
        if (load.stamped) {
            targets.push_back({"ours", "textbook", 1, &Sample::p99});
            targets.push_back({"ours", "textbook", 1, &Sample::p999});
        }
        rows_.push_back(row_of({name, description, load}, targets));
    }

    void sizes() {
        for (const int threads : {1, 2, 4, 16, 64, 256}) {
            add("threads/" + std::to_string(threads), "Empty jobs",
                {.pool = sized(1, threads, 1024), .jobs = kJobs});
        }
        for (const int queue_max : {1, 2, 4, 16, 64, 1000, 30'000, 1'000'000}) {
            // A tiny queue costs context switches per job, and a long one must be able to fill.
            const auto jobs =
                static_cast<uint64_t>(queue_max < 16 ? 4000 : std::max(queue_max, 40'000));
            add("queue/" + std::to_string(queue_max), "Empty jobs",
                {.pool = sized(1, 4, queue_max), .jobs = jobs});
        }
        for (const int producers : {2, 8, 32, 64}) {
            for (const int queue_max : {8, 1024}) {
                add("producers/" + std::to_string(producers) + "/queue-" +
                        std::to_string(queue_max),
                    "Empty jobs", {.pool = sized(producers, 4, queue_max), .jobs = kJobs / 2});
            }
        }
    }

    void job_lengths() {
        for (const int ns : {100, 1000, 10'000, 100'000, 1'000'000}) {
            const auto jobs = std::min(kJobs, static_cast<uint64_t>(200'000'000 / ns));
            add("length/" + std::to_string(ns) + "ns", "Jobs that compute",
                {.pool = sized(1, 10, 100), .jobs = jobs, .work = computing(ns)});
        }
        Work mix = computing(1000);
        mix.mixed = true;
        for (const int threads : {2, 10}) {
            add("length/mixed/threads-" + std::to_string(threads),
                "90% empty jobs, 9% of 1 us, 0.9% of 100 us and 0.1% of 1 ms",
                {.pool = sized(1, threads, 100), .jobs = kJobs, .work = mix});
        }
        add("length/sleep-100us", "Jobs that sleep",
            {.pool = sized(1, 64, 256), .jobs = 10'000, .work = {.sleep_ns = 100'000}});
    }

    void bursts() {
        for (const uint64_t length : {4U, 32U, 256U, 4096U}) {
            for (const int ns : {0, 10'000}) {
                add("bursts/" + std::to_string(length) + (ns == 0 ? "/empty" : "/10us"),
                    "Bursts of jobs, each after 1 ms idle",
                    {.pool = sized(1, 10, 1024),
                     .jobs = 0,
                     .least_jobs = length,
                     .work = computing(ns),
                     .pace = Pace::kBursts,
                     .gap_ns = 1'000'000});
            }
        }
    }

    void features() {
        for (const int producers : {1, 4}) {
            const auto with = [&](const std::string &name, const char *description, auto change) {
                Load load{.pool = sized(producers, 10, 100), .jobs = kJobs};
                change(load.pool);
                add("features/" + name + "/producers-" + std::to_string(producers), description,
                    load);
            };
            with("bulk", "Empty bulk jobs", [](pool_spec &s) { s.lanes = LANES_BULK; });
            with("both-lanes", "Empty jobs on both lanes",
                 [](pool_spec &s) { s.lanes = LANES_BOTH; });
            with("grouped", "Empty jobs of one group", [](pool_spec &s) { s.grouped = true; });
            with("named", "Empty jobs with a name (dispatch has none to give)",
                 [](pool_spec &s) { s.named = true; });
            with("active-task", "Jobs that call thrmgr_setactivetask",
                 [](pool_spec &s) { s.sets_task = true; });
            with("all", "Named, grouped jobs on both lanes that set the active task",
                 [](pool_spec &s) {
                     s.lanes = LANES_BOTH;
                     s.grouped = s.named = s.sets_task = true;
                 });
        }
    }

    void machines() {
        struct Setting {
            Machine machine;
            std::string name, where;
        };
        for (const auto &[machine, name, where] :
             {Setting{Machine::kOneCpu, "one-cpu/", ", on one CPU"},
              Setting{Machine::kBusyNeighbour, "neighbour/", ", beside a busy process"},
              Setting{Machine::kOverloaded, "overloaded/",
                      ", beside a busy process on each CPU"}}) {
            for (const Workload &workload : empty_job_workloads()) {
                add(name + workload.name, workload.description + where,
                    {.pool = workload.load.pool, .jobs = kJobs, .machine = machine});
            }
            for (const int queue_max : {1, 8}) {
                add(name + "queue-" + std::to_string(queue_max), "Empty jobs" + where,
                    {.pool = sized(1, 4, queue_max), .jobs = 2000, .machine = machine});
            }
            add(name + "10us", "10 us jobs" + where,
                {.pool = sized(1, 10, 100),
                 .jobs = 10'000,
                 .work = computing(10'000),
                 .machine = machine});
            Load spaced = probes(100'000);
            spaced.machine = machine;
            add(name + "latency", "Submit to start, after 100 us idle" + where, spaced);
        }
    }

    // Empty jobs `gap_ns` apart, timed from submit to start.
    static Load probes(int64_t gap_ns) {
        return {.pool = sized(1, 10, 100),
                .jobs = 2 * kJobsForP999,
                .least_jobs = kJobsForP999,
                .pace = Pace::kSpaced,
                .gap_ns = gap_ns,
                .stamped = true,
                .figure = &Sample::p50};
    }

    void latencies() {
        Load lockstep = probes(0);
        lockstep.pace = Pace::kLockstep;
        add("latency/back-to-back", "Submit to start, each job once the one before has started",
            lockstep);
        for (const int gap_us : {10, 300}) {
            add("latency/idle-" + std::to_string(gap_us) + "us", "Submit to start, after a sleep",
                probes(int64_t{gap_us} * 1000));
        }
        for (const int ns : {0, 20'000}) {
            Load flooded = probes(100'000);
            flooded.jobs = kJobsForP999;
            flooded.bulk_flood = true;
            flooded.work = computing(ns);
            add(ns == 0 ? "latency/bulk-flood/empty" : "latency/bulk-flood/20us",
                "Submit to start of single jobs, while another producer floods the bulk lane",
                flooded);
        }
        for (const int producers : {1, 16}) {
            add("latency/full-queue/producers-" + std::to_string(producers),
                "Submit to start of 1 us jobs, the wait for room included",
                {.pool = sized(producers, 10, 100),
                 .jobs = kJobs / 2,
                 .work = computing(1000),
                 .stamped = true,
                 .figure = &Sample::p50});
        }
    }

    std::vector<Row> rows_;
};

const bool kAdded = add_rows(Suite::kSweep, [] { return Sweep().rows(); });

} // namespace
} // namespace bench
