// Round trips of empty work and its completion: the scheduler against uv_queue_work.
#include <uv.h>

#include "../frame/row.h"
#include "../frame/waves.h"
#include "../load/ledger.h"
#include "../ours/requests.h"

namespace bench {
namespace {

constexpr int kThreads = 2;

// A trip takes two ids, so that the ledger checks its work and its completion apart.
alignas(128) uint64_t trips_per_wave;

void work(void *id) { ledger::record(reinterpret_cast<JobId>(id)); }
void done(void *id) { ledger::record(reinterpret_cast<JobId>(id) + trips_per_wave); }

Sample measure(uint64_t window, double scale, const std::function<void(const round_trips &)> &go) {
    trips_per_wave = std::min<uint64_t>(1000 * window, 50'000);
    return time_waves(scale, [&](Meter &meter) {
        const round_trips trips{ledger::issue(2 * trips_per_wave).first, trips_per_wave, window,
                                work, done};
        meter.time(trips.count, [&] { go(trips); });
        ledger::verify();
    });
}

Sample with_scheduler(uint64_t window, bool through_descriptor, double scale) {
    require(our_scheduler_open(kThreads) == 0, "our scheduler opens");
    const Sample sample = measure(window, scale, [&](const round_trips &trips) {
        require(our_round_trips(&trips, through_descriptor) == 0, "every request completes");
    });
    our_scheduler_close();
    return sample;
}

void queue_next(uv_loop_t *loop, uv_work_t *request) {
    round_trips &left = *static_cast<round_trips *>(loop->data);
    if (left.count == 0) return;
    --left.count;
    request->data = as_argument(left.first++);
    const auto run = [](uv_work_t *running) { work(running->data); };
    const auto complete = [](uv_work_t *ended, int status) {
        require(status == 0, "libuv cancels nothing");
        done(ended->data);
        queue_next(ended->loop, ended);
    };
    require(uv_queue_work(loop, request, run, complete) == 0, "libuv accepts every request");
}

Sample with_libuv(uint64_t window, double scale) {
    uv_loop_t loop;
    require(uv_os_setenv("UV_THREADPOOL_SIZE", std::to_string(kThreads).c_str()) == 0 &&
                uv_loop_init(&loop) == 0,
            "libuv's loop opens");
    std::vector<uv_work_t> requests(window);
    return measure(window, scale, [&](round_trips left) {
        loop.data = &left;
        for (uv_work_t &request : requests) queue_next(&loop, &request);
        uv_run(&loop, UV_RUN_DEFAULT);
    });
}

Row row(uint64_t window, double speedup) {
    return {"scheduler/window-" + std::to_string(window),
            "Empty requests on 2 threads, " + std::to_string(window) +
                " in flight, each completion making the next",
            {{"run", {"ours"}, [=](double scale) { return with_scheduler(window, false, scale); }},
             {"descriptor",
              {"ours"},
              [=](double scale) { return with_scheduler(window, true, scale); }},
             {"libuv", {"peer"}, [=](double scale) { return with_libuv(window, scale); }}},
            {{"ours", "peer", speedup}},
            "ns per round trip"};
}

std::vector<Row> rows() { return {row(1, 2), row(16, 2), row(512, 1)}; }

const bool kAdded = add_rows(Suite::kBench, rows);

} // namespace
} // namespace bench
