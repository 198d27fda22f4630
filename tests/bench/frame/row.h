// What a row of the benchmark is made of.
//
// To add a row, add a file to rows/ that ends with
//     const bool kAdded = add_rows(Suite::kBench, rows);
// where rows() returns the new rows; rows/fork_join.cpp is a short example. The frame runs the
// contenders of a row in turns, takes medians and judges the targets.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "trial.h"

namespace bench {

struct Contender {
    std::string name;
    // What targets call it besides its name, such as "ours", "peer" or "bounded".
    std::vector<std::string> tags;
    // One trial, in a process of its own. It multiplies its length by `scale`, 1 in a full run,
    // and checks its own work with require().
    std::function<Sample(double scale)> run;
};

// Each contender that `subject` names must be `speedup` times as good as the best that `against`
// names. With a `limit`, it is compared with that figure instead, and `against` only labels it.
struct Target {
    std::string subject;
    std::string against;
    double speedup = 1;
    double Sample::*metric = &Sample::value;
    double limit = 0;
};

// The speed-up of a contender that takes `percent` longer.
constexpr double within_percent(double percent) { return 100 / (100 + percent); }

struct Row {
    std::string name; // for filters and the CSV: no spaces or commas
    std::string description;
    std::vector<Contender> contenders;
    std::vector<Target> targets;
    std::string unit = "ns per job"; // of Sample::value
};

enum class Suite { kBench, kSweep };

bool add_rows(Suite suite, std::vector<Row> (*make)()) noexcept;
std::vector<Row> rows_of(Suite suite);

} // namespace bench
