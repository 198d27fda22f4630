// Sleeping, waking, starting and retiring workers.
#include <array>

#include "model/scenarios/support.hpp"
#include "sys/hooks.hpp"

using namespace model;

namespace {

// Jobs that end only if all of them run at once.
struct Meeting {
    explicit Meeting(int count) : size(count) {}

    void convene(threadpool_t *pool) {
        for (int index = 0; index < size; ++index) jobs[index].submit(pool, nullptr, either_lane());
    }
    void await() const {
        for (int index = 0; index < size; ++index) jobs[index].ended.await();
    }

    const int size;
    Tally arrived;
    std::function<void()> meet = [this] {
        arrived.add();
        arrived.await(size);
    };
    std::array<Job, 3> jobs{Job(meet), Job(meet), Job(meet)};
};

bool may_lack_thread(int result) { return result == 0 || result == ENOMEM; }

} // namespace

SCENARIO(workers_wake_for_a_job_that_comes_as_they_fall_asleep) {
    threadpool_t *pool = make_pool(one_or_two(), 4, kIdleSeconds);
    std::array<Job, 5> jobs;
    for (Job &job : jobs) {
        job.submit(pool, nullptr, either_lane());
        job.ended.await();
        if (choose(3) == 0) settle();
    }
    thrmgr_destroy(pool);
}

SCENARIO(workers_leave_no_job_behind_as_they_are_reaped) {
    struct Threads {
        int limit = one_or_two();
        Tally live;
    } threads;
    thrmgr_config_t config = THRMGR_CONFIG_INIT;
    config.max_threads = threads.limit;
    config.idle_timeout_ms = 5;
    config.context = &threads;
    config.on_thread_start = [](void *context) {
        Threads &all = *static_cast<Threads *>(context);
        all.live.add();
        EXPECT(all.live.value() <= 2 * all.limit); // as many again may be in their stop hooks
    };
    config.on_thread_stop = [](void *context) { static_cast<Threads *>(context)->live.add(-1); };
    threadpool_t *pool = nullptr;
    EXPECT(thrmgr_create(&config, &pool) == 0);
    std::array<Job, 3> jobs;
    for (Job &job : jobs) {
        job.submit(pool);
        job.ended.await();
        settle();
        pass_time(6 * kMillisecond);
    }
    thrmgr_destroy(pool);
    EXPECT(threads.live.value() == 0 && have_all_exited());
}

SCENARIO(workers_all_come_for_jobs_that_block) {
    Meeting meeting(1 + one_or_two());
    threadpool_t *pool = make_pool(meeting.size, 8);
    Job first;
    Job second;
    maybe_warm_up(pool, first, second);
    meeting.convene(pool);
    meeting.await();
    thrmgr_destroy(pool);
    EXPECT(have_all_exited());
}

SCENARIO(workers_come_for_queued_jobs_when_the_pool_grows) {
    threadpool_t *pool = make_pool(1, 8);
    Meeting meeting(2);
    {
        const Host resizer([&] { EXPECT(thrmgr_resize(pool, choose(3), 2) == 0); });
        meeting.convene(pool);
    }
    meeting.await();
    thrmgr_destroy(pool);
}

SCENARIO(workers_leave_no_job_behind_when_the_pool_shrinks) {
    threadpool_t *pool = make_pool(3, 8);
    Job first;
    Job second;
    Meeting meeting(one_or_two());
    maybe_warm_up(pool, first, second);
    {
        const Host resizer([&] { EXPECT(thrmgr_resize(pool, 0, meeting.size) == 0); });
        meeting.convene(pool);
    }
    meeting.await();
    thrmgr_destroy(pool);
}

SCENARIO(workers_that_fail_to_start_strand_no_accepted_job) {
    conditions.starts_may_fail = true;
    threadpool_t *pool = make_pool(2, 8, 0);
    std::array<Job, 4> jobs;
    for (Job &job : jobs) {
        const int result = job.offer(pool);
        EXPECT(may_lack_thread(result));
        if (result == 0) job.ended.await();
    }
    thrmgr_destroy(pool);
}

SCENARIO(workers_that_fail_to_start_another_may_submit_from_the_log_hook) {
    struct Reaction {
        threadpool_t *pool = make_pool(2, 8, kIdleSeconds);
        Tally warnings;
        std::array<Job, 2> jobs;
    } reaction;
    thrmgr_hooks_t hooks{};
    hooks.context = &reaction;
    hooks.log_level = THRMGR_LOG_WARNING;
    hooks.log = [](void *context, int /*level*/, const char * /*message*/) {
        Reaction &self = *static_cast<Reaction *>(context);
        self.warnings.add();
        if (self.warnings.value() != 1) return;
        jobgroup_t *group = thrmgr_group_new();
        for (Job &job : self.jobs) {
            const int result = job.offer(self.pool, group);
            EXPECT(may_lack_thread(result) || result == ESHUTDOWN); // no drain waits for a hook
        }
        thrmgr_group_release(group);
    };
    EXPECT(thrmgr::sys::set_hooks(hooks) == 0);
    std::array<Job, 2> jobs;
    jobs[0].submit(reaction.pool);
    conditions.starts_may_fail = true;
    EXPECT(may_lack_thread(jobs[1].offer(reaction.pool)));
    EXPECT(thrmgr_drain(reaction.pool, THRMGR_FOREVER) == 0);
    thrmgr_destroy(reaction.pool);
    EXPECT(thrmgr::sys::set_hooks({}) == 0);
}

SCENARIO(workers_in_a_slow_stop_hook_hold_up_no_job) {
    std::array<Job, 2> early;
    Job late;
    thrmgr_config_t config = THRMGR_CONFIG_INIT;
    config.max_threads = 2;
    config.context = &late;
    config.on_thread_stop = [](void *job) { static_cast<Job *>(job)->ended.await(); };
    config.idle_timeout_ms = -1;
    threadpool_t *pool = nullptr;
    EXPECT(thrmgr_create(&config, &pool) == 0);
    Meeting meeting(2);
    meeting.convene(pool);
    meeting.await();
    for (Job &job : early) { // so that a worker spins, and may become the searcher as it retires
        job.submit(pool);
        job.ended.await();
    }
    for (int steps = choose(8); steps != 0; --steps) yield();
    EXPECT(thrmgr_resize(pool, 0, 1) == 0);
    settle();
    late.submit(pool);
    late.ended.await();
    thrmgr_destroy(pool);
}

SCENARIO(workers_in_a_slow_start_hook_hold_up_no_job_that_an_idle_one_could_run) {
    struct Starts {
        Tally count;
        Tally over;
    } starts;
    thrmgr_config_t config = THRMGR_CONFIG_INIT;
    config.max_threads = 1 + one_or_two();
    config.idle_timeout_ms = -1;
    config.context = &starts;
    config.on_thread_start = [](void *context) {
        Starts &all = *static_cast<Starts *>(context);
        all.count.add();
        if (all.count.value() > 1) all.over.await();
    };
    threadpool_t *pool = nullptr;
    EXPECT(thrmgr_create(&config, &pool) == 0);
    Held held;
    std::array<Job, 3> jobs;
    held.occupy(pool);
    jobs[0].submit(pool);
    held.let_go.add();
    if (maybe()) settle();
    jobs[1].submit(pool);
    jobs[2].submit(pool);
    for (const Job &job : jobs) job.ended.await();
    starts.over.add();
    thrmgr_destroy(pool);
}

SCENARIO(workers_that_are_asleep_wake_one_another_for_a_batch) {
    Meeting before(3);
    Meeting meeting(1 + one_or_two());
    threadpool_t *pool = make_pool(3, 8, kIdleSeconds);
    before.convene(pool);
    before.await();
    if (maybe()) settle();
    std::array<thrmgr_job_t, 3> batch{};
    for (int index = 0; index < meeting.size; ++index) {
        batch[index] = meeting.jobs[index].describe();
        meeting.jobs[index].count_as_accepted();
    }
    EXPECT(thrmgr_submit_batch(pool, batch.data(), meeting.size, THRMGR_FOREVER, nullptr) == 0);
    meeting.await();
    thrmgr_destroy(pool);
}

SCENARIO(workers_that_are_idle_retire_when_the_pool_shrinks) {
    Tally stopped;
    thrmgr_config_t config = THRMGR_CONFIG_INIT;
    config.min_threads = config.max_threads = 2;
    config.idle_timeout_ms = -1;
    config.context = &stopped;
    config.on_thread_stop = [](void *tally) { static_cast<Tally *>(tally)->add(); };
    threadpool_t *pool = nullptr;
    EXPECT(thrmgr_create(&config, &pool) == 0);
    if (maybe()) settle();
    EXPECT(thrmgr_resize(pool, 0, 1) == 0);
    stopped.await();
    thrmgr_destroy(pool);
}

SCENARIO(workers_that_time_out_behind_a_slow_stop_hook_retire_after_it) {
    struct Stops {
        Tally begun;
        Tally may_end;
    } stops;
    rely_on_timers(5 * kMillisecond);
    thrmgr_config_t config = THRMGR_CONFIG_INIT;
    config.max_threads = 1;
    config.idle_timeout_ms = 5;
    config.context = &stops;
    config.on_thread_stop = [](void *context) {
        Stops &all = *static_cast<Stops *>(context);
        all.begun.add();
        all.may_end.await();
    };
    threadpool_t *pool = nullptr;
    EXPECT(thrmgr_create(&config, &pool) == 0);
    std::array<Job, 2> jobs;
    jobs[0].submit(pool);
    stops.begun.await();
    jobs[1].submit(pool);
    jobs[1].ended.await();
    settle();
    pass_time(6 * kMillisecond);
    settle();
    EXPECT(stops.begun.value() == 1);
    stops.may_end.add();
    stops.begun.await(2);
    thrmgr_destroy(pool);
}
