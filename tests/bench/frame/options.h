// The command line.
#pragma once

#include <string>

#include "row.h"

namespace bench {

struct Options {
    Suite suite = Suite::kBench;
    std::string rows, contenders; // extended regular expressions; empty matches all
    std::string out;              // the reports' path, less the extension
    int repetitions = 5;
    double scale = 1;
    bool list = false;
    bool verbose = false;
};

// Exits with the usage on a bad argument.
Options parse_options(int argc, char **argv);
void print_usage();
bool matches(const std::string &pattern, const std::string &name);

} // namespace bench
