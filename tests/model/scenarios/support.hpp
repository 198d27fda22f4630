// What scenarios are written with. They wait for their jobs before they destroy a pool, since
// destroying one wakes its workers and would make up for a missed wake-up.
#pragma once

#include <thrmgr.h>

#include <cerrno>
#include <functional>

#include "model/checker/checker.hpp"
#include "model/shim/system.hpp"

#define SCENARIO(name)                                    \
    static void name();                                   \
    static const model::Scenario name##_entry(#name, [] { \
        model::conditions = {};                           \
        model::readable = {};                             \
        name();                                           \
    });                                                   \
    static void name()

#define EXPECT(condition) \
    ((condition) ? void() : model::fail("%s:%d: expected %s", __FILE__, __LINE__, #condition))

namespace model {

constexpr Nanos kMillisecond = 1'000'000;
constexpr int kIdleSeconds = 30;
// A queue_max at which workers get local queues.
constexpr int kRoomToLend = 24;
// Longer than any time limit of the library's own, but for the idle timeout.
constexpr Nanos kSeconds = 2'000 * kMillisecond;

inline bool maybe() { return choose(2) == 0; }
inline int one_or_two() { return 1 + choose(2); }
inline thrmgr_lane_t either_lane() { return maybe() ? THRMGR_SINGLE : THRMGR_BULK; }

inline void wait_for(jobgroup_t *group) { EXPECT(thrmgr_group_wait(group, THRMGR_FOREVER) == 0); }

// A thread of the host. It is joined when it goes out of scope.
class Host {
public:
    explicit Host(std::function<void()> body);
    ~Host() { join_thread(thread_); }
    Host(const Host &) = delete;
    Host &operator=(const Host &) = delete;

private:
    std::function<void()> body_;
    int thread_;
};

// A job that checks its own fate: one call if it was accepted, and none otherwise. Its producer
// writes plain memory that the call reads, and the call writes some that expect_ended reads.
class Job {
public:
    explicit Job(std::function<void()> body = nullptr) : body_(std::move(body)) {}
    ~Job();
    Job(const Job &) = delete;
    Job &operator=(const Job &) = delete;

    thrmgr_job_t describe(jobgroup_t *group = nullptr, thrmgr_lane_t lane = THRMGR_SINGLE);
    void count_as_accepted() { accepted_.add(); }

    [[nodiscard]] int offer(threadpool_t *pool, jobgroup_t *group = nullptr,
                            thrmgr_lane_t lane = THRMGR_SINGLE, int timeout_ms = THRMGR_FOREVER);
    // These expect to be accepted.
    void submit(threadpool_t *pool, jobgroup_t *group = nullptr,
                thrmgr_lane_t lane = THRMGR_SINGLE);
    void dispatch(threadpool_t *pool, jobgroup_t *group = nullptr);

    // The call has ended, and happens before this.
    void expect_ended() const;

    static void run(void *job);

    Tally started;
    Tally dropped;
    Tally ended; // either call

private:
    static void drop(void *job);

    std::function<void()> body_;
    Tally accepted_;
    bool input_ = false;
    bool output_ = false;
};

// A job that keeps its worker until it is let go.
struct Held : Job {
    Held() : Job([this] { let_go.await(); }) {}

    // Submits it, and waits for it to start.
    void occupy(threadpool_t *pool, jobgroup_t *group = nullptr);

    Tally let_go;
};

// By default the pool either keeps its idle workers or reaps them at once.
threadpool_t *make_pool(int threads, int queue_max, int idle_seconds = -1);

// Leaves a pool as it is, or with some workers that are about to sleep, or asleep.
void maybe_warm_up(threadpool_t *pool, Job &first, Job &second);

} // namespace model
