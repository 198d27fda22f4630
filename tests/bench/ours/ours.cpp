#include "ours.h"

#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include "../frame/trial.h"
#include "calls.h"

namespace bench {
namespace {

constexpr int64_t kWatchPeriodNs = 10'000'000;

class Ours final : public Pool {
public:
    explicit Ours(const pool_spec &spec) {
        require(calls_.open(&spec) == 0, "our pool opens");
        if (spec.watched) watcher_ = std::jthread([this](const auto &stop) { watch(stop); });
    }

    ~Ours() override {
        watcher_ = {};
        require(calls_.close() == 0, "our pool closes");
    }

    void submit(int /*producer*/, Jobs jobs, lanes lane) override {
        require(calls_.submit(jobs.first, jobs.count, lane) == 0, "our pool accepts every job");
    }

private:
    void watch(const std::stop_token &stop) const {
        const int sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
        for (int64_t due = now_ns(); !stop.stop_requested(); due += kWatchPeriodNs) {
            sleep_ns(due - now_ns());
            require(calls_.read_stats(sink) == 0, "the statistics are readable");
        }
        close(sink);
    }

    const pool_calls &calls_ = *our_pool_calls();
    std::jthread watcher_;
};

} // namespace

std::unique_ptr<Pool> make_ours(const pool_spec &spec) { return std::make_unique<Ours>(spec); }

} // namespace bench
