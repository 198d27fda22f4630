// Usage: model RUNS [PATTERN [MUTATION]]
//
// Runs each scenario whose name matches the pattern RUNS times, taking them in turn.
// The status is 0 if all pass, 1 if a run fails, and 2 for bad usage.
#include <fnmatch.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "model/checker/inside.hpp"

namespace model {

namespace {

int mutation = 0;

std::vector<const Scenario *> &scenarios() {
    static std::vector<const Scenario *> all;
    return all;
}

} // namespace

Scenario::Scenario(const char *title, void (*function)()) : name(title), body(function) {
    scenarios().push_back(this);
}

const Scenario &scenario_of(std::uint64_t run) { return *scenarios()[run % scenarios().size()]; }

bool mutated(int number) { return number == mutation; }

} // namespace model

int main(int argc, char **argv) {
    const long runs = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 0;
    const char *pattern = argc > 2 ? argv[2] : "*";
    if (argc > 3) model::mutation = static_cast<int>(std::strtol(argv[3], nullptr, 10));
    auto &scenarios = model::scenarios();
    std::erase_if(scenarios, [pattern](const model::Scenario *scenario) {
        return fnmatch(pattern, scenario->name, 0) != 0;
    });
    if (runs <= 0 || scenarios.empty()) {
        (void)std::fputs("usage: model RUNS [PATTERN that matches a scenario [MUTATION]]\n",
                         stderr);
        return 2;
    }
    // NOLINTNEXTLINE(bugprone-signal-handler): a fault is synchronous, and the process ends
    (void)std::signal(SIGSEGV, [](int number) { model::fail("%s", strsignal(number)); });
    model::explore(runs * scenarios.size());
    std::printf("%zu scenarios passed, %ld runs each\n", scenarios.size(), runs);
    return 0;
}
