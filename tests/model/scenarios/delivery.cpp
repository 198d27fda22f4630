// Each accepted job runs once, and in order.
#include <array>
#include <memory>

#include "model/scenarios/support.hpp"

using namespace model;

SCENARIO(delivery_passes_jobs_from_two_producers_to_two_workers) {
    threadpool_t *pool = make_pool(2, 8);
    std::array<Job, 4> jobs;
    {
        const Host other([&] {
            jobs[0].submit(pool, nullptr, either_lane());
            jobs[1].submit(pool, nullptr, either_lane());
        });
        jobs[2].submit(pool, nullptr, either_lane());
        jobs[3].submit(pool, nullptr, either_lane());
    }
    for (const Job &job : jobs) job.ended.await();
    thrmgr_destroy(pool);
    for (const Job &job : jobs) job.expect_ended();
}

namespace {

// Jobs that must run one after another, in order.
template <int kCount>
class Sequence {
public:
    Sequence() {
        for (int number = 0; number < kCount; ++number) {
            items_[number] = {&next_, number};
            jobs_[number] = {check_turn, &items_[number], nullptr, nullptr,
                             nullptr,    THRMGR_SINGLE,   0};
        }
    }

    void submit(threadpool_t *pool, int from, int to) {
        EXPECT(thrmgr_submit_batch(pool, &jobs_[from], to - from, THRMGR_FOREVER, nullptr) == 0);
    }

    void drain(threadpool_t *pool) const {
        EXPECT(thrmgr_drain(pool, THRMGR_FOREVER) == 0);
        EXPECT(next_ == kCount);
    }

private:
    struct Item {
        int *next;
        int number;
    };

    static void check_turn(void *arg) {
        const Item &item = *static_cast<Item *>(arg);
        EXPECT((*item.next)++ == item.number);
    }

    int next_ = 0;
    std::array<Item, kCount> items_{};
    std::array<thrmgr_job_t, kCount> jobs_{};
};

} // namespace

SCENARIO(delivery_keeps_its_order_while_a_batch_crosses_segments) {
    if (choose(8) != 0) return; // it is long
    constexpr int kCount = 132;
    Sequence<kCount> sequence;
    rely_on_timers(kMillisecond); // a producer that waits for half of the queue to go
    threadpool_t *pool = make_pool(1, maybe() ? 70 : 200, kIdleSeconds);
    sequence.submit(pool, 0, kCount);
    sequence.drain(pool);
    thrmgr_destroy(pool);
}

// The tail takes back the eight segments that the head has left, while the head reads the ninth.
SCENARIO(delivery_reuses_segments_behind_a_running_worker) {
    if (choose(64) != 0) return; // it is very long
    constexpr int kPassed = 520;
    constexpr int kQueued = 570;
    constexpr int kCount = 590;
    const auto sequence = std::make_unique<Sequence<kCount>>();
    threadpool_t *pool = make_pool(1, 2 * kCount, kIdleSeconds);
    Held held;
    Job marker;
    held.occupy(pool);
    sequence->submit(pool, 0, kPassed);
    marker.submit(pool);
    sequence->submit(pool, kPassed, kQueued);
    held.let_go.add();
    marker.started.await();
    sequence->submit(pool, kQueued, kCount);
    sequence->drain(pool);
    thrmgr_destroy(pool);
}

SCENARIO(delivery_gives_each_job_of_a_backlog_to_one_of_two_workers) {
    threadpool_t *pool = make_pool(2, 16);
    const std::array<jobgroup_t *, 3> groups{nullptr, thrmgr_group_new(), thrmgr_group_new()};
    const thrmgr_lane_t lane = either_lane();
    std::array<Held, 2> held;
    std::array<Job, 5> jobs;
    for (Held &each : held) each.occupy(pool);
    for (Job &job : jobs) job.submit(pool, groups[choose(3)], lane);
    for (Held &each : held) each.let_go.add();
    if (maybe()) thrmgr_group_terminate(groups[1]);
    for (jobgroup_t *group : {groups[1], groups[2]}) {
        wait_for(group);
        thrmgr_group_release(group);
    }
    for (const Job &job : jobs) job.ended.await();
    thrmgr_destroy(pool);
}

SCENARIO(delivery_gives_a_place_back_only_after_its_job) {
    threadpool_t *pool = make_pool(one_or_two(), 1);
    std::array<Job, 3> jobs;
    jobs[0].submit(pool);
    for (std::size_t index = 1; index < jobs.size(); ++index) {
        jobs[index].submit(pool, nullptr, either_lane());
        jobs[index - 1].expect_ended();
    }
    jobs.back().ended.await();
    thrmgr_destroy(pool);
}
