#include "options.h"

#include <regex.h>

#include <charconv>
#include <iostream>
#include <optional>

namespace bench {
namespace {

template <class Number>
Number positive(const std::string &text) {
    Number number{};
    const char *end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data(), end, number);
    require(parsed.ptr == end && number > 0 && number <= 1000,
            "--repetitions and --scale are numbers above 0, up to 1000");
    return number;
}

} // namespace

void print_usage() {
    std::cerr << "usage: bench [OPTION]...\n"
                 "  --sweep             the sweep against the textbook pool, not the fixed rows\n"
                 "  --rows=REGEX        only the rows that match\n"
                 "  --contenders=REGEX  only the contenders that match\n"
                 "  --repetitions=N     trials per contender (5)\n"
                 "  --scale=X           multiplies the length of each trial (1)\n"
                 "  --quick             --repetitions=3 --scale=0.25, unless those are given\n"
                 "  --out=PREFIX        where the reports go (beside the program)\n"
                 "  --list              name the rows and contenders, and run nothing\n"
                 "  --verbose           show every trial\n"
                 "  --benchmark_out=F   every trial, as Google Benchmark's JSON\n";
}

Options parse_options(int argc, char **argv) {
    Options options;
    std::optional<int> repetitions;
    std::optional<double> scale;
    for (int i = 1; i < argc; ++i) {
        const std::string argument = argv[i];
        const std::string value = argument.substr(argument.find('=') + 1);
        if (argument == "--sweep") {
            options.suite = Suite::kSweep;
        } else if (argument == "--quick") {
            options.repetitions = 3;
            options.scale = 0.25;
        } else if (argument == "--list") {
            options.list = true;
        } else if (argument == "--verbose") {
            options.verbose = true;
        } else if (argument.starts_with("--rows=")) {
            options.rows = value;
        } else if (argument.starts_with("--contenders=")) {
            options.contenders = value;
        } else if (argument.starts_with("--repetitions=")) {
            repetitions = positive<int>(value);
        } else if (argument.starts_with("--scale=")) {
            scale = positive<double>(value);
        } else if (argument.starts_with("--out=")) {
            options.out = value;
        } else {
            print_usage();
            fail((argument + " is an option").c_str());
        }
    }
    options.repetitions = repetitions.value_or(options.repetitions);
    options.scale = scale.value_or(options.scale);
    if (options.out.empty()) {
        options.out = beside_program(options.suite == Suite::kSweep ? "sweep" : "bench");
    }
    return options;
}

bool matches(const std::string &pattern, const std::string &name) {
    regex_t compiled;
    require(regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NOSUB) == 0,
            "each filter is an extended regular expression");
    const bool found = regexec(&compiled, name.c_str(), 0, nullptr, 0) == 0;
    regfree(&compiled);
    return found;
}

} // namespace bench
