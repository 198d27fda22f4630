// Lambdas through the C++ header, against Boost.Asio's post, with and without a future.
#include <utility> // Boost 1.74 uses std::exchange without it

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>
#include <thrmgr.hpp>

#include "../frame/row.h"
#include "../frame/waves.h"
#include "../load/ledger.h"

namespace bench {
namespace {

constexpr int kThreads = 2;
constexpr uint64_t kJobsPerWave = 51'200;

struct Ours {
    template <class Job>
    void post(Job job) {
        pool.post(job);
    }
    template <class Job>
    auto submit(Job job) {
        return pool.submit(job);
    }
    thrmgr::pool pool{kThreads};
};

struct Asio {
    template <class Job>
    void post(Job job) {
        boost::asio::post(pool, job);
    }
    template <class Job>
    auto submit(Job job) {
        return boost::asio::post(pool, boost::asio::use_future(job));
    }
    boost::asio::thread_pool pool{kThreads};
};

Sample measure(double scale, uint64_t count, const std::function<void(Jobs)> &send) {
    return time_waves(scale, [&](Meter &meter) {
        const Jobs jobs = ledger::issue(count);
        meter.time(jobs.count, [&] { send(jobs); });
        ledger::verify();
    });
}

template <class Backend, size_t kWords>
Sample post_lambdas(double scale) {
    Backend backend;
    return measure(scale, kJobsPerWave, [&](Jobs jobs) {
        for (JobId id = jobs.first; id < jobs.first + jobs.count; ++id)
            backend.post(
                [captured = std::array<JobId, kWords>{id}] { ledger::record(captured[0]); });
        ledger::await_all();
    });
}

template <class Backend, size_t kWindow>
Sample read_futures(double scale) {
    Backend backend;
    const auto submit = [&](JobId id) {
        return backend.submit([id] {
            ledger::record(id);
            return id;
        });
    };
    std::array<decltype(submit(0)), kWindow> futures;
    return measure(scale, std::min<uint64_t>(kJobsPerWave, 1000 * kWindow), [&](Jobs jobs) {
        for (JobId id = jobs.first; id < jobs.first + jobs.count; id += kWindow) {
            for (size_t i = 0; i < kWindow; ++i) futures[i] = submit(id + i);
            for (size_t i = 0; i < kWindow; ++i)
                require(futures[i].get() == id + i, "each future holds its own job's result");
        }
    });
}

Row row(const std::string &name, const std::string &what, Sample (*ours)(double),
        Sample (*asio)(double)) {
    return {"cpp/" + name,
            what + ", on 2 threads",
            {{"thrmgr", {"ours"}, ours}, {"asio", {"peer"}, asio}},
            {{"ours", "peer", 2}}};
}

std::vector<Row> rows() {
    return {row("lambda-8", "Empty lambdas that capture 8 bytes", post_lambdas<Ours, 1>,
                post_lambdas<Asio, 1>),
            row("lambda-32", "Empty lambdas that capture 32 bytes", post_lambdas<Ours, 4>,
                post_lambdas<Asio, 4>),
            row("future-1", "Lambdas whose future is read at once", read_futures<Ours, 1>,
                read_futures<Asio, 1>),
            row("future-256", "Lambdas whose futures are read 256 at a time",
                read_futures<Ours, 256>, read_futures<Asio, 256>)};
}

const bool kAdded = add_rows(Suite::kBench, rows);

} // namespace
} // namespace bench
