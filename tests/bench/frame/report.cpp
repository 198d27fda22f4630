#include "report.h"

#include <algorithm>
#include <fstream>
#include <iostream>

#include "table.h"

namespace bench {
namespace {

struct Spread {
    double least, median, most;
};

Spread spread_of(const std::vector<Sample> &samples, double Sample::*metric) {
    std::vector<double> values;
    values.reserve(samples.size());
    for (const Sample &sample : samples) values.push_back(sample.*metric);
    std::sort(values.begin(), values.end());
    const size_t count = values.size();
    return {values.front(), (values[(count - 1) / 2] + values[count / 2]) / 2, values.back()};
}

std::string figure(double number) {
    return number == 0 ? "-" : with_decimals(number, number < 100 ? 1 : 0);
}

std::string unit_of(const Row &row, double Sample::*metric) {
    if (metric == &Sample::cpu) return "CPU ns per job";
    if (metric == &Sample::switches) return "switches per job";
    if (metric == &Sample::p50) return "p50 ns";
    if (metric == &Sample::p99) return "p99 ns";
    if (metric == &Sample::p999) return "p99.9 ns";
    return row.unit;
}

Table medians_of(const Result &result) {
    Table table{{"contender", "median", "least", "most", "CPU ns per job", "switches per job",
                 "p50 ns", "p99 ns", "p99.9 ns"}};
    for (size_t i = 0; i < result.samples.size(); ++i) {
        const auto &samples = result.samples[i];
        if (samples.empty()) continue;
        const auto median = [&](auto metric) { return spread_of(samples, metric).median; };
        const Spread value = spread_of(samples, &Sample::value);
        table.push_back({result.row.contenders[i].name, figure(value.median), figure(value.least),
                         figure(value.most), figure(median(&Sample::cpu)),
                         with_decimals(median(&Sample::switches), 4), figure(median(&Sample::p50)),
                         figure(median(&Sample::p99)), figure(median(&Sample::p999))});
    }
    return table;
}

struct Entrant {
    std::string name;
    Spread spread;
};

struct Field {
    std::vector<Entrant> entrants; // best first
    bool complete = true;
};

Field field_of(const Result &result, const std::string &tag, double Sample::*metric) {
    Field field;
    for (size_t i = 0; i < result.samples.size(); ++i) {
        const Contender &contender = result.row.contenders[i];
        const auto &tags = contender.tags;
        if (contender.name != tag && std::count(tags.begin(), tags.end(), tag) == 0) continue;
        if (result.samples[i].empty()) {
            field.complete = false;
        } else {
            field.entrants.push_back({contender.name, spread_of(result.samples[i], metric)});
        }
    }
    require(!field.complete || !field.entrants.empty(), "each target names a contender");
    std::sort(field.entrants.begin(), field.entrants.end(),
              [](const auto &a, const auto &b) { return a.spread.median < b.spread.median; });
    return field;
}

struct Verdict {
    double margin; // the ratio over its target: below 1 is a miss
    std::vector<std::string> cells;
};

void judge(const Result &result, const Target &target, std::vector<Verdict> &verdicts) {
    const Field rivals = target.limit > 0
                             ? Field{{{"limit", {target.limit, target.limit, target.limit}}}}
                             : field_of(result, target.against, target.metric);
    if (rivals.entrants.empty()) return;
    const Entrant &best = rivals.entrants.front();
    for (const Entrant &ours : field_of(result, target.subject, target.metric).entrants) {
        const double ratio = best.spread.median / ours.spread.median;
        const bool met = ratio >= target.speedup;
        // The verdict is noisy if some pair of single trials gives the other one.
        const bool noisy = met ? best.spread.least / ours.spread.most < target.speedup
                               : best.spread.most / ours.spread.least >= target.speedup;
        verdicts.push_back(
            {ratio / target.speedup,
             {result.row.name, unit_of(result.row, target.metric), ours.name,
              figure(ours.spread.median), target.against + (rivals.complete ? "" : " (some)"),
              best.name, figure(best.spread.median), with_decimals(ratio, 2),
              with_decimals(target.speedup, 2), met ? "met" : "MISSED", noisy ? "noisy" : ""}});
    }
}

void write_file(const std::string &path, const std::string &text) {
    std::ofstream file(path);
    file << text << std::flush;
    require(file.good(), ("the file " + path + " can be written").c_str());
}

} // namespace

std::string describe(const Result &result) {
    const Row &row = result.row;
    return "\n### " + row.name + "\n\n" + row.description + "; " + row.unit + ".\n\n" +
           as_markdown(medians_of(result));
}

void report(const std::vector<Result> &results, const std::string &method,
            const std::string &prefix) {
    std::vector<Verdict> verdicts;
    std::string details;
    Table medians;
    for (const Result &result : results) {
        for (const Target &target : result.row.targets) judge(result, target, verdicts);
        details += describe(result);
        Table table = medians_of(result);
        table.front().insert(table.front().begin(), {"row", "unit"});
        if (medians.empty()) medians.push_back(table.front());
        for (size_t i = 1; i < table.size(); ++i) {
            table[i].insert(table[i].begin(), {result.row.name, result.row.unit});
            medians.push_back(table[i]);
        }
    }
    std::stable_sort(verdicts.begin(), verdicts.end(),
                     [](const auto &a, const auto &b) { return a.margin < b.margin; });
    Table ratios{{"row", "unit", "contender", "ours", "against", "best", "theirs", "ratio",
                  "target", "verdict", "noise"}};
    size_t met = 0;
    for (const Verdict &verdict : verdicts) {
        ratios.push_back(verdict.cells);
        if (verdict.margin >= 1) ++met;
    }
    const std::string summary = "\n## Ratios, worst first\n\n" + method +
                                " A ratio is theirs over ours, so more is better.\n"
                                "\"noisy\": some pair of single trials gives the other verdict. "
                                "\"(some)\": not all of those rivals ran.\n\n" +
                                as_markdown(ratios) + "\n" + std::to_string(met) + " of " +
                                std::to_string(verdicts.size()) + " targets met.\n";
    std::cout << summary << std::flush;
    write_file(prefix + ".md", summary.substr(1) + "\n## Medians\n" + details);
    write_file(prefix + ".csv", as_csv(ratios));
    write_file(prefix + "-medians.csv", as_csv(medians));
}

} // namespace bench
