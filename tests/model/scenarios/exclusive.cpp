// Exclusive mode. The holder writes plain memory that every job reads, so any overlap is a race.
#include <array>

#include "model/scenarios/support.hpp"

using namespace model;

namespace {

struct Shared {
    void change(threadpool_t *pool) {
        EXPECT(thrmgr_exclusive_begin(pool, THRMGR_FOREVER) == 0);
        changing = true;
        maybe() ? settle() : yield();
        changing = false;
    }

    bool changing = false;
    std::function<void()> read = [this] { EXPECT(!changing); };
};

} // namespace

SCENARIO(exclusive_from_outside_overlaps_no_job_and_strands_none) {
    threadpool_t *pool = make_pool(one_or_two(), 4);
    Shared shared;
    std::array<Job, 3> jobs{Job(shared.read), Job(shared.read), Job(shared.read)};
    {
        const Host producer([&] {
            for (Job &job : jobs) job.submit(pool);
        });
        if (maybe()) jobs[0].started.await();
        shared.change(pool);
        EXPECT(thrmgr_exclusive_end(pool) == 0);
    }
    for (const Job &job : jobs) job.ended.await();
    thrmgr_destroy(pool);
}

SCENARIO(exclusive_from_a_job_lets_a_parent_finish_and_ends_with_the_job) {
    threadpool_t *pool = make_pool(2, maybe() ? 2 : kRoomToLend);
    Shared shared;
    Job child(shared.read);
    Job last(shared.read);
    Job parent([&] {
        jobgroup_t *group = thrmgr_group_new();
        child.submit(pool, group);
        wait_for(group);
        thrmgr_group_release(group);
    });
    Job holder([&] { shared.change(pool); });
    parent.submit(pool);
    holder.submit(pool);
    last.submit(pool);
    for (const Job *job : {&parent, &holder, &last}) job->ended.await();
    thrmgr_destroy(pool);
}

SCENARIO(exclusive_that_times_out_leaves_the_pool_running) {
    rely_on_timers(5 * kMillisecond);
    threadpool_t *pool = make_pool(2, 4);
    Held held;
    Job job;
    held.occupy(pool);
    {
        const Host producer([&] { job.submit(pool); });
        EXPECT(thrmgr_exclusive_begin(pool, 5) == ETIMEDOUT);
    }
    job.ended.await();
    held.let_go.add();
    thrmgr_destroy(pool);
}

SCENARIO(exclusive_gives_way_to_a_job_that_waits_for_the_requester) {
    rely_on_timers(5 * kMillisecond); // the periodic search must not be needed
    threadpool_t *pool = make_pool(2, 4);
    jobgroup_t *group = thrmgr_group_new();
    Job waiter([&] { wait_for(group); });
    Job requester([&] {
        waiter.started.await();
        EXPECT(thrmgr_exclusive_begin(pool, THRMGR_FOREVER) == EDEADLK);
    });
    requester.submit(pool, group);
    requester.started.await();
    waiter.submit(pool);
    thrmgr_destroy(pool);
    thrmgr_group_release(group);
}

SCENARIO(exclusive_request_frees_a_worker_that_counts_on_a_slow_starter) {
    struct Starts {
        Tally count;
        Tally over;
    } starts;
    thrmgr_config_t config = THRMGR_CONFIG_INIT;
    config.max_threads = config.queue_max = 2;
    config.idle_timeout_ms = -1;
    config.context = &starts;
    config.on_thread_start = [](void *context) {
        Starts &all = *static_cast<Starts *>(context);
        all.count.add();
        if (all.count.value() > 1) all.over.await();
    };
    threadpool_t *pool = nullptr;
    EXPECT(thrmgr_create(&config, &pool) == 0);
    Shared shared;
    Tally full;
    Job child(shared.read);
    Job queued(shared.read);
    Job parent([&] {
        full.await();
        child.submit(pool);
    });
    parent.submit(pool);
    parent.started.await();
    queued.submit(pool);
    full.add();
    if (maybe()) settle();
    shared.change(pool);
    EXPECT(thrmgr_exclusive_end(pool) == 0);
    starts.over.add();
    thrmgr_destroy(pool);
}

SCENARIO(exclusive_goes_to_one_requester_at_a_time) {
    threadpool_t *pool = make_pool(1, 4);
    int holders = 0;
    const auto request = [&] {
        if (thrmgr_exclusive_begin(pool, THRMGR_FOREVER) == EBUSY) return;
        ++holders;
        EXPECT(thrmgr_exclusive_end(pool) == 0);
    };
    {
        const Host other(request);
        request();
    }
    EXPECT(holders != 0);
    thrmgr_destroy(pool);
}

SCENARIO(exclusive_mode_keeps_a_worker_for_the_jobs_that_it_holds_back) {
    threadpool_t *pool = make_pool(1, 4, 0);
    Job job;
    EXPECT(thrmgr_exclusive_begin(pool, THRMGR_FOREVER) == 0);
    job.submit(pool);
    settle();
    conditions.starts_may_fail = true;
    EXPECT(thrmgr_exclusive_end(pool) == 0);
    job.ended.await();
    thrmgr_destroy(pool);
}

SCENARIO(exclusive_holder_that_runs_the_last_job_itself_ends_a_drain) {
    threadpool_t *pool = make_pool(1, 4);
    jobgroup_t *group = thrmgr_group_new();
    Job job([&] { thrmgr_group_finished(group, EXIT_OK); });
    EXPECT(thrmgr_exclusive_begin(pool, THRMGR_FOREVER) == 0);
    job.dispatch(pool, group);
    {
        const Host drainer([&] { EXPECT(thrmgr_drain(pool, THRMGR_FOREVER) == 0); });
        if (maybe()) settle();
        thrmgr_group_waitforall(group, nullptr, nullptr, nullptr);
    }
    EXPECT(thrmgr_exclusive_end(pool) == 0);
    thrmgr_destroy(pool);
}
