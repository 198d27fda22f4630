// Strand events, against Asio's strands.
#include <utility> // Boost 1.74 uses std::exchange without it

#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <semaphore>

#include "../frame/row.h"
#include "../load/ledger.h"
#include "../ours/events.h"

namespace bench {
namespace {

constexpr int kThreads = 2;
constexpr uint64_t kEventsPerWave = 200'000;

alignas(128) JobId last_id;
alignas(128) std::binary_semaphore last_ran{0};

void run_event(void *argument) {
    const auto id = reinterpret_cast<JobId>(argument);
    const bool is_last = id == last_id;
    ledger::record(id);
    if (is_last) last_ran.release();
}

Sample measure(double scale, const std::function<void(Jobs)> &submit) {
    const auto wave = [&](Meter &meter) {
        const Jobs jobs = ledger::issue(kEventsPerWave);
        last_id = jobs.first + jobs.count - 1;
        meter.time(jobs.count, [&] {
            submit(jobs);
            last_ran.acquire();
            ledger::await_all();
        });
        ledger::verify();
    };
    Meter warm_up;
    Meter meter;
    wave(warm_up);
    repeat_for(scale, [&] { wave(meter); });
    return meter.per_job();
}

Sample with_ours(size_t count, double scale) {
    require(our_strands_open(kThreads, count) == 0, "our strands open");
    return measure(scale, [](Jobs jobs) {
        require(our_strands_submit(run_event, jobs.first, jobs.count) == 0, "events are accepted");
    });
}

Sample with_asio(size_t count, double scale) {
    boost::asio::thread_pool pool(kThreads);
    std::vector<boost::asio::strand<boost::asio::thread_pool::executor_type>> strands;
    strands.reserve(count);
    while (strands.size() < count) strands.emplace_back(pool.get_executor());
    return measure(scale, [&](Jobs jobs) {
        size_t next = 0;
        for (JobId id = jobs.first; id < jobs.first + jobs.count; ++id) {
            boost::asio::post(strands[next], [id] { run_event(as_argument(id)); });
            if (++next == count) next = 0;
        }
    });
}

std::vector<Row> rows() {
    std::vector<Row> made;
    for (const size_t count : {1, 100, 100'000}) {
        made.push_back(
            {"strands/" + std::to_string(count),
             "One producer sends empty events to each strand in turn, on 2 threads",
             {{"strand", {"ours"}, [=](double scale) { return with_ours(count, scale); }},
              {"asio", {"peer"}, [=](double scale) { return with_asio(count, scale); }}},
             {{"ours", "peer", 2}},
             "ns per event"});
    }
    return made;
}

const bool kAdded = add_rows(Suite::kBench, rows);

} // namespace
} // namespace bench
