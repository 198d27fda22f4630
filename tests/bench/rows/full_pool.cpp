// How long a timer and a socket wait for a pool that a flood of 2 ms jobs keeps full, against Asio.
#include <utility> // Boost 1.74 uses std::exchange without it

#include <sys/socket.h>
#include <thrmgr.h>
#include <algorithm>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <random>
#include <semaphore>
#include <thread>

#include "../frame/row.h"
#include "../load/work.h"

namespace bench {
namespace {

constexpr int kThreads = 2;
constexpr int kBacklog = 100;
constexpr int64_t kJobNs = 2'000'000;
constexpr int kDelayMs = 5;
constexpr int64_t kNsPerMs = 1'000'000;

std::binary_semaphore answered{0};
int64_t answered_at = 0;

void answer() {
    answered_at = now_ns();
    answered.release();
}

void take_byte(int fd) {
    char byte = 0;
    require(read(fd, &byte, 1) == 1, "the byte arrives");
    answer();
}

class Ours {
public:
    explicit Ours(int fd) {
        thrmgr_config_t config = THRMGR_CONFIG_INIT;
        config.max_threads = kThreads;
        config.queue_max = kBacklog;
        thrmgr_watch_t *watch = nullptr;
        const auto on_ready = [](void *, int ready_fd, unsigned) -> unsigned {
            take_byte(ready_fd);
            return THRMGR_READ;
        };
        require(thrmgr_create(&config, &pool_) == 0 &&
                    thrmgr_strand_create(pool_, nullptr, &strand_) == 0 &&
                    thrmgr_watch_create(strand_, fd, THRMGR_READ, on_ready, nullptr, &watch) == 0,
                "our pool opens");
    }
    void submit(Work &work) {
        thrmgr_job_t job{};
        job.run = [](void *arg) { static_cast<Work *>(arg)->perform(0); };
        job.arg = &work;
        require(thrmgr_submit(pool_, &job, THRMGR_FOREVER) == 0, "a job is accepted");
    }
    void set_timer() {
        if (timer_ != nullptr) thrmgr_timer_destroy(timer_);
        require(thrmgr_timer_create(
                    strand_, kDelayMs, 0, [](void *) { answer(); }, nullptr, &timer_) == 0,
                "a timer is made");
    }

private:
    threadpool_t *pool_ = nullptr;
    thrmgr_strand_t *strand_ = nullptr;
    thrmgr_timer_t *timer_ = nullptr;
};

class Asio {
public:
    explicit Asio(int fd) : socket_(pool_, boost::asio::local::stream_protocol(), fd) { watch(); }
    void submit(Work &work) {
        room_.acquire();
        boost::asio::post(pool_, [this, &work] {
            work.perform(0);
            room_.release();
        });
    }
    void set_timer() {
        timer_.expires_after(std::chrono::milliseconds(kDelayMs));
        timer_.async_wait([](auto /*error*/) { answer(); });
    }

private:
    void watch() {
        socket_.async_read_some(boost::asio::buffer(byte_), [this](auto /*error*/, size_t) {
            watch();
            answer();
        });
    }

    boost::asio::thread_pool pool_{kThreads};
    boost::asio::steady_timer timer_{pool_};
    boost::asio::local::stream_protocol::socket socket_;
    std::array<char, 1> byte_{};
    std::counting_semaphore<kBacklog> room_{kBacklog};
};

enum class Stimulus { kTimer, kSocket };

// The trial ends here, with the flood still running.
template <class Pool>
Sample measure(Stimulus stimulus, Work work, double scale) {
    std::array<int, 2> ends{};
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0, "sockets open");
    Pool pool(ends[0]);
    std::thread([&] {
        for (;;) pool.submit(work);
    }).detach();
    sleep_ns(10 * kJobNs);

    std::minstd_rand random;
    std::vector<int64_t> waits;
    const int64_t end = now_ns() + static_cast<int64_t>(scale * 2000 * kNsPerMs);
    do {
        sleep_ns(static_cast<int64_t>(random() % kJobNs)); // out of step with the jobs
        int64_t due = now_ns();
        if (stimulus == Stimulus::kTimer) {
            due += kDelayMs * kNsPerMs;
            pool.set_timer();
        } else {
            require(write(ends[1], "x", 1) == 1, "a byte is sent");
        }
        answered.acquire();
        require(answered_at >= due, "no answer comes early");
        waits.push_back(answered_at - due);
    } while (now_ns() < end);

    std::ranges::sort(waits);
    const auto percentile = [&](size_t percent) {
        return static_cast<double>(waits[waits.size() * percent / 100]);
    };
    finish_trial({.value = percentile(99), .p50 = percentile(50), .p99 = percentile(99)});
}

Row row(const std::string &name, const std::string &what, Stimulus stimulus) {
    const Work work = computing(kJobNs);
    return {
        "full-pool/" + name,
        what + ", on 2 threads behind 100 jobs of 2 ms",
        {{"thrmgr", {"ours"}, [=](double scale) { return measure<Ours>(stimulus, work, scale); }},
         {"asio", {"peer"}, [=](double scale) { return measure<Asio>(stimulus, work, scale); }}},
        {{"ours", "peer", 10}, {"ours", "two jobs", 1, &Sample::value, 2 * kJobNs}},
        "p99 ns"};
}

std::vector<Row> rows() {
    return {row("timer", "A timer's lateness", Stimulus::kTimer),
            row("socket", "From a socket's becoming readable to its handler", Stimulus::kSocket)};
}

const bool kAdded = add_rows(Suite::kBench, rows);

} // namespace
} // namespace bench
