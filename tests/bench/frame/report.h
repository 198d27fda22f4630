// Turns samples into medians, ratios and verdicts.
#pragma once

#include <string>
#include <vector>

#include "row.h"

namespace bench {

struct Result {
    Row row;
    // By contender; empty for one that was filtered out or never finished.
    std::vector<std::vector<Sample>> samples;
};

// One row's medians, as Markdown.
std::string describe(const Result &result);

// Prints each ratio beside its target, worst first, and writes PREFIX.md, PREFIX.csv (the ratios)
// and PREFIX-medians.csv.
void report(const std::vector<Result> &results, const std::string &method,
            const std::string &prefix);

} // namespace bench
