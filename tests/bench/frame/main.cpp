// Hands every trial to Google Benchmark, in turns, and reports on the medians.
#include <benchmark/benchmark.h>

#include <iostream>

#include "options.h"
#include "report.h"
#include "table.h"

namespace bench {
namespace {

// Far beyond the slowest contender's trial at scale 1, so only a hang reaches it.
constexpr double kTrialLimitS = 20;

class QuietReporter : public benchmark::BenchmarkReporter {
    bool ReportContext(const Context &context) override {
        PrintBasicContext(&std::cerr, context);
        return true;
    }
    void ReportRuns(const std::vector<Run> & /*runs*/) override {}
};

class Schedule {
public:
    explicit Schedule(const Options &options) : options_(options) {}

    // Each round gives every contender one turn, and starts one further along than the last, so
    // neither drift nor a place in the order favours anyone.
    void add(Result &result, const std::vector<size_t> &chosen) {
        const auto rounds = static_cast<size_t>(options_.repetitions);
        for (size_t round = 0; round < rounds; ++round) {
            for (size_t turn = 0; turn < chosen.size(); ++turn) {
                const size_t index = chosen[(round + turn) % chosen.size()];
                const bool last = round + 1 == rounds && turn + 1 == chosen.size();
                const std::string name = result.row.name + "/" + result.row.contenders[index].name +
                                         "/round:" + std::to_string(round);
                const auto trial = [this, &result, index, last](benchmark::State &state) {
                    run(state, result, index);
                    if (last) std::cout << describe(result) << std::flush;
                };
                benchmark::RegisterBenchmark(name.c_str(), trial)->Iterations(1)->UseManualTime();
            }
        }
    }

    [[nodiscard]] const std::string &failures() const { return failures_; }

private:
    void run(benchmark::State &state, Result &result, size_t index) {
        const Contender &contender = result.row.contenders[index];
        const auto limit_s = static_cast<unsigned>(kTrialLimitS * std::max(options_.scale, 0.5));
        while (state.KeepRunning()) {
            const auto sample =
                run_isolated([&] { return contender.run(options_.scale); }, limit_s);
            if (!sample) {
                failures_ += "FAILED: " + result.row.name + " " + contender.name + "\n";
                state.SkipWithError("the trial failed");
                return;
            }
            result.samples[index].push_back(*sample);
            state.SetIterationTime(sample->value / 1e9);
            state.counters = {{"cpu", sample->cpu},
                              {"switches", sample->switches},
                              {"p50", sample->p50},
                              {"p99", sample->p99},
                              {"p99.9", sample->p999}};
        }
    }

    const Options &options_;
    std::string failures_;
};

std::vector<size_t> chosen_contenders(const Row &row, const Options &options) {
    std::vector<size_t> chosen;
    for (size_t i = 0; i < row.contenders.size(); ++i) {
        if (matches(options.contenders, row.contenders[i].name)) chosen.push_back(i);
    }
    return chosen;
}

void list(const std::vector<Result> &results, const Options &options) {
    for (const Result &result : results) {
        std::cout << result.row.name << ": " << result.row.description << "\n   ";
        for (const size_t i : chosen_contenders(result.row, options)) {
            std::cout << ' ' << result.row.contenders[i].name;
        }
        std::cout << '\n';
    }
}

int run(const Options &options) {
    std::vector<Result> results;
    for (const Row &row : rows_of(options.suite)) {
        if (!matches(options.rows, row.name) || chosen_contenders(row, options).empty()) continue;
        results.push_back({row, std::vector<std::vector<Sample>>(row.contenders.size())});
    }
    require(!results.empty(), "the filters match a row and a contender: see --list");
    if (options.list) {
        list(results, options);
        return 0;
    }
    Schedule schedule(options);
    for (Result &result : results) schedule.add(result, chosen_contenders(result.row, options));
    QuietReporter quiet;
    benchmark::RunSpecifiedBenchmarks(options.verbose ? nullptr : &quiet);
    report(results,
           "Medians of " + std::to_string(options.repetitions) + " interleaved trials at scale " +
               with_decimals(options.scale, 2) + ".",
           options.out);
    // A missed target is a finding; only a trial that fails is an error.
    std::cerr << schedule.failures();
    return schedule.failures().empty() ? 0 : 1;
}

} // namespace
} // namespace bench

int main(int argc, char **argv) {
    benchmark::Initialize(&argc, argv, bench::print_usage);
    return bench::run(bench::parse_options(argc, argv));
}
