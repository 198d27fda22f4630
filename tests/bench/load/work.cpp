#include "work.h"

#include <algorithm>

#include "../frame/trial.h"

namespace bench {
namespace {

// Each step needs the last one's result, so its time does not depend on code alignment.
[[gnu::noinline]] void compute(uint64_t steps) {
    uint64_t state = steps;
    for (uint64_t i = 0; i < steps; ++i) {
        state *= state;
        asm volatile("" : "+r"(state));
    }
}

double steps_per_ns() {
    constexpr uint64_t steps = 200'000;
    int64_t fastest = INT64_MAX;
    for (int attempt = 0; attempt < 50; ++attempt) {
        const int64_t start = now_ns();
        compute(steps);
        fastest = std::min(fastest, now_ns() - start);
    }
    return steps / static_cast<double>(fastest);
}

uint64_t weight_in_mix(JobId id) {
    // A multiplier coprime to 1,000 scatters the long jobs and keeps their share exact.
    const uint64_t rank = id * 617 % 1000;
    if (rank == 0) return 1000;
    if (rank < 10) return 100;
    return rank < 100 ? 1 : 0;
}

} // namespace

void Work::perform(JobId id) const {
    if (one_in != 1 && id % one_in != 0) return;
    compute(mixed ? steps * weight_in_mix(id) : steps);
    if (sleep_ns > 0) bench::sleep_ns(sleep_ns);
}

Work computing(int64_t duration_ns) {
    static const double rate = steps_per_ns();
    return {.steps = static_cast<uint64_t>(rate * static_cast<double>(duration_ns))};
}

} // namespace bench
