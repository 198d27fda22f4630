#include "ledger.h"

#include <sched.h>

#include <array>

#include "../frame/trial.h"

namespace bench::ledger {
namespace {

std::array<Tally, 1024> tallies;
std::atomic<size_t> claimed;
Tally issued;

uint64_t total(std::atomic<uint64_t> Tally::*field) {
    uint64_t sum = 0;
    const size_t used = claimed;
    for (size_t i = 0; i < used; ++i) sum += (tallies.at(i).*field).load(std::memory_order_acquire);
    return sum;
}

} // namespace

Tally *claim_tally() { return &tallies.at(claimed++); }

Jobs issue(uint64_t count) {
    const Jobs jobs{issued.count.fetch_add(count) + 1, count};
    uint64_t sum = 0;
    for (uint64_t i = 0; i < count; ++i) sum += hash(jobs.first + i);
    issued.sum += sum;
    return jobs;
}

void await_all() {
    while (total(&Tally::count) < issued.count) sched_yield();
}

void verify() {
    require(total(&Tally::count) == issued.count && total(&Tally::sum) == issued.sum,
            "each job runs exactly once");
}

} // namespace bench::ledger
