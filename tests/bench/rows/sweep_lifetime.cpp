// The sweep: creating a pool, using it briefly and destroying it.
#include <atomic>

#include "../frame/row.h"
#include "../load/load.h"
#include "../ours/ours.h"
#include "../peers/peers.h"

namespace bench {
namespace {

// Not the ledger, which keeps a tally for every thread that ever ran.
std::atomic<uint64_t> ids_seen;

Contender living(const std::string &name, PoolMaker make, pool_spec spec, uint64_t jobs) {
    spec.job = [](void *id) { ids_seen += uint64_t{1} << reinterpret_cast<JobId>(id); };
    return {name, {make == make_ours ? "ours" : "textbook"}, [=](double scale) {
                constexpr uint64_t pools = 16;
                const auto live = [&] {
                    for (uint64_t i = 0; i < pools; ++i) {
                        make(spec)->submit(0, {1, jobs}, LANES_SINGLE);
                        require(ids_seen.exchange(0) == (uint64_t{2} << jobs) - 2,
                                "each job has run once when its pool is gone");
                    }
                };
                Meter meter;
                live();
                repeat_for(scale, [&] { meter.time(pools, live); });
                return meter.per_job();
            }};
}

std::vector<Row> rows() {
    std::vector<Row> rows;
    for (const int queue_max : {100, 1'000'000}) {
        for (const uint64_t jobs : {0U, 1U, 50U}) {
            const pool_spec classic = sized(1, 10, queue_max);
            pool_spec configured = classic;
            configured.api = API_SUBMIT;
            rows.push_back(
                {"lifetime/jobs-" + std::to_string(jobs) + "/queue-" + std::to_string(queue_max),
                 "Create, submit empty jobs and destroy " + describe(classic),
                 {living("dispatch", make_ours, classic, jobs),
                  living("submit", make_ours, configured, jobs),
                  living("textbook", make_textbook, classic, jobs)},
                 {{"ours", "textbook"}},
                 "ns per pool"});
        }
    }
    return rows;
}

const bool kAdded = add_rows(Suite::kSweep, rows);

} // namespace
} // namespace bench
