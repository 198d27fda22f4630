// Setting, resetting and destroying timers that never fire, against Asio and libuv.
#include <utility> // Boost 1.74 uses std::exchange without it

#include <uv.h>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <random>

#include "../frame/row.h"
#include "../ours/events.h"

namespace bench {
namespace {

constexpr int kHourMs = 3'600'000;
// The peers finish cancelling and closing in their loops, which get a turn after this many cycles.
constexpr uint64_t kCyclesPerTurn = 1000;

void fired(void * /*arg*/) { fail("no timer fires"); }

struct Ours {
    using Timer = void *;

    Ours() { require(our_strands_open(1, 1) == 0, "our strand opens"); }
    static Timer make(int delay_ms) {
        Timer timer = nullptr;
        require(our_timer_new(delay_ms, fired, &timer) == 0, "a timer is made");
        return timer;
    }
    static void reset(Timer timer, int delay_ms) {
        require(our_timer_reset(timer, delay_ms) == 0, "a timer is reset");
    }
    static void destroy(Timer timer) { require(our_timer_destroy(timer) == 0, "a timer ends"); }
    static void turn() {}
};

struct Asio {
    using Timer = boost::asio::steady_timer *;

    Timer make(int delay_ms) {
        auto *timer = new boost::asio::steady_timer(context);
        reset(timer, delay_ms);
        return timer;
    }
    static void reset(Timer timer, int delay_ms) {
        timer->expires_after(std::chrono::milliseconds(delay_ms));
        timer->async_wait([](const boost::system::error_code &cancelled) {
            if (!cancelled) fired(nullptr);
        });
    }
    static void destroy(Timer timer) { delete timer; }
    void turn() { context.poll(); }

    boost::asio::io_context context;
};

// It takes no lock and reads the clock only once a turn, since it is for one thread.
struct Libuv {
    using Timer = uv_timer_t *;

    static Timer make(int delay_ms) {
        auto *timer = new uv_timer_t;
        uv_timer_init(uv_default_loop(), timer);
        reset(timer, delay_ms);
        return timer;
    }
    static void reset(Timer timer, int delay_ms) {
        const auto on_time = [](uv_timer_t *due) { fired(due); };
        require(uv_timer_start(timer, on_time, static_cast<uint64_t>(delay_ms), 0) == 0,
                "a timer is set");
    }
    static void destroy(Timer timer) {
        uv_close(reinterpret_cast<uv_handle_t *>(timer),
                 [](uv_handle_t *closed) { delete reinterpret_cast<Timer>(closed); });
    }
    static void turn() { uv_run(uv_default_loop(), UV_RUN_NOWAIT); }
};

template <typename Library>
Sample measure(size_t pending, double scale) {
    static Library library; // the trial's process ends without tearing it down
    std::minstd_rand random;
    const auto delay = [&] { return kHourMs + static_cast<int>(random() % kHourMs); };
    std::vector<typename Library::Timer> timers(pending);
    const auto any = [&]() -> auto & { return timers[random() % pending]; };
    for (auto &timer : timers) timer = library.make(delay());
    Meter meter;
    repeat_for(scale, [&] {
        meter.time(kCyclesPerTurn, [&] {
            for (uint64_t cycle = 0; cycle < kCyclesPerTurn; ++cycle) {
                auto &replaced = any();
                library.destroy(replaced);
                replaced = library.make(delay());
                library.reset(any(), delay());
            }
            library.turn();
        });
    });
    return meter.per_job();
}

template <typename Library>
Contender contender(const char *name, const char *tag, size_t pending) {
    return {name, {tag}, [pending](double scale) { return measure<Library>(pending, scale); }};
}

std::vector<Row> rows() {
    std::vector<Row> made;
    for (const size_t pending : {1000, 1'000'000}) {
        made.push_back(
            {"timers/" + std::to_string(pending),
             "With that many pending, a cycle destroys one, sets one and resets another",
             {contender<Ours>("timer", "ours", pending), contender<Asio>("asio", "peer", pending),
              contender<Libuv>("libuv", "peer", pending)},
             {{"ours", "asio", 1.4}, {"ours", "libuv", 1}},
             "ns per cycle"});
    }
    return made;
}

const bool kAdded = add_rows(Suite::kBench, rows);

} // namespace
} // namespace bench
