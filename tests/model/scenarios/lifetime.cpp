// Draining, closing and destroying.
#include <array>

#include "api/boundary.hpp"
#include "model/scenarios/support.hpp"

using namespace model;

SCENARIO(drain_returns_after_the_work_and_its_offspring) {
    threadpool_t *pool = make_pool(2, 4);
    Job child;
    Job parent([&] { child.submit(pool, nullptr, either_lane()); });
    Job meanwhile;
    const auto drain = [&] {
        EXPECT(thrmgr_drain(pool, THRMGR_FOREVER) == 0);
        child.expect_ended();
        parent.expect_ended();
    };
    parent.submit(pool);
    {
        const Host other([&] { maybe() ? drain() : meanwhile.submit(pool); });
        drain();
    }
    thrmgr_destroy(pool);
}

SCENARIO(drain_sees_a_quiet_moment_that_new_work_ends) {
    threadpool_t *pool = make_pool(1, 4);
    Held before;
    Held after;
    before.occupy(pool);
    {
        const Host drainer([&] { EXPECT(thrmgr_drain(pool, THRMGR_FOREVER) == 0); });
        settle();
        before.let_go.add();
        EXPECT(thrmgr_drain(pool, THRMGR_FOREVER) == 0);
        after.submit(pool);
    }
    after.let_go.add();
    thrmgr_destroy(pool);
}

SCENARIO(drain_waits_for_the_drops_of_a_terminate) {
    threadpool_t *pool = make_pool(1, 4);
    jobgroup_t *group = thrmgr_group_new();
    Job job;
    job.submit(pool, group);
    {
        const Host terminator([&] { thrmgr_group_terminate(group); });
        EXPECT(thrmgr_drain(pool, THRMGR_FOREVER) == 0);
        job.expect_ended();
    }
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
}

SCENARIO(close_releases_blocked_producers_of_a_stuck_pool) {
    threadpool_t *pool = make_pool(1, one_or_two());
    Held held;
    std::array<Job, 3> jobs;
    const auto produce = [&](int index) {
        const int result = jobs[index].offer(pool, nullptr, either_lane());
        EXPECT(result == 0 || result == ESHUTDOWN);
    };
    held.occupy(pool);
    {
        const Host first([&] { produce(0); });
        const Host second([&] { produce(1); });
        const Host third([&] { produce(2); });
        if (maybe()) settle();
        EXPECT(thrmgr_close(pool, maybe() ? THRMGR_FINISH : THRMGR_DISCARD) == 0);
    }
    Job late;
    EXPECT(late.offer(pool) == ESHUTDOWN);
    held.let_go.add();
    thrmgr_destroy(pool);
}

SCENARIO(close_with_discard_runs_or_drops_each_job_before_a_drain_returns) {
    threadpool_t *pool = make_pool(one_or_two(), kRoomToLend);
    jobgroup_t *group = thrmgr_group_new();
    bool reason = false;
    const auto look = [&] { EXPECT(thrmgr_cancelled() == 0 || reason); };
    std::array<Job, 2> children;
    Job parent([&] {
        jobgroup_t *own = thrmgr_group_new();
        for (Job &child : children) EXPECT(child.offer(pool, own) != EDEADLK);
        look();
        wait_for(own);
        thrmgr_group_release(own);
    });
    Job grouped(look);
    parent.submit(pool);
    grouped.submit(pool, group, either_lane());
    thrmgr_group_release(group);
    {
        const Host closer([&] {
            if (maybe()) parent.started.await();
            reason = true;
            EXPECT(thrmgr_close(pool, THRMGR_DISCARD) == 0);
        });
        EXPECT(thrmgr_drain(pool, THRMGR_FOREVER) == 0);
        parent.expect_ended();
        grouped.expect_ended();
    }
    thrmgr_destroy(pool);
}

SCENARIO(close_with_discard_leaves_no_classic_job_without_a_worker) {
    threadpool_t *pool = make_pool(1, 4, kIdleSeconds);
    Job classic;
    classic.dispatch(pool);
    EXPECT(thrmgr_close(pool, THRMGR_DISCARD) == 0);
    classic.ended.await();
    thrmgr_destroy(pool);
}

SCENARIO(destroy_may_begin_while_producers_are_blocked) {
    threadpool_t *pool = make_pool(1, 1);
    Held held;
    Job blocked;
    held.occupy(pool);
    const Host producer([&] { EXPECT(blocked.offer(pool) != EDEADLK); });
    settle();
    held.let_go.add();
    thrmgr_destroy(pool);
}

SCENARIO(destroy_leaves_the_group_of_a_blocked_producer_free_to_release) {
    threadpool_t *pool = make_pool(1, 1);
    jobgroup_t *group = thrmgr_group_new();
    Held held;
    Job blocked;
    held.occupy(pool);
    const Host producer([&] { EXPECT(blocked.offer(pool, group) != EDEADLK); });
    settle();
    held.let_go.add();
    thrmgr_destroy(pool);
    thrmgr_group_release(group);
}

SCENARIO(destroy_leaves_the_jobs_of_a_batch_free_to_reuse) {
    threadpool_t *pool = make_pool(1, 4);
    Job first;
    Job second;
    std::array batch{first.describe(), second.describe(nullptr, THRMGR_BULK)};
    const Host producer([&] {
        const int result = thrmgr_submit_batch(pool, batch.data(), 2, THRMGR_FOREVER, nullptr);
        first.count_as_accepted();
        if (result == 0) second.count_as_accepted();
    });
    first.started.await();
    thrmgr_destroy(pool);
    batch = {};
}

SCENARIO(destroy_may_begin_as_soon_as_a_job_has_run) {
    threadpool_t *pool = make_pool(one_or_two(), 4);
    Job first;
    Job second;
    Job last;
    maybe_warm_up(pool, first, second);
    const Host producer([&] { last.submit(pool); });
    last.started.await();
    thrmgr_destroy(pool);
}

SCENARIO(destroy_from_a_job_frees_the_pool_after_the_last) {
    threadpool_t *pool = make_pool(one_or_two(), 4);
    Job other;
    Job child;
    Job destroyer([&] {
        thrmgr_destroy(pool);
        jobgroup_t *group = thrmgr_group_new();
        if (maybe()) child.submit(pool, group);
        thrmgr_group_release(group);
    });
    Job starter([&] {
        if (maybe()) other.submit(pool);
        destroyer.submit(pool);
    });
    starter.submit(pool);
    join_all_threads();
}

SCENARIO(destroy_from_a_drop_frees_a_pool_that_has_no_worker_left) {
    struct Stuck {
        threadpool_t *pool = make_pool(1, 4, 0);
        Held held;
    } stuck;
    jobgroup_t *group = thrmgr_group_new();
    const auto destroy = [](void *arg) {
        Stuck &self = *static_cast<Stuck *>(arg);
        self.held.let_go.add();
        if (maybe()) settle();
        thrmgr_destroy(self.pool);
    };
    const auto never = [](void *) { fail("a job of a terminated group runs"); };
    const thrmgr_job_t job{never, &stuck, destroy, nullptr, group, THRMGR_SINGLE, 0};
    stuck.held.occupy(stuck.pool);
    EXPECT(thrmgr_submit(stuck.pool, &job, THRMGR_FOREVER) == 0);
    thrmgr_group_terminate(group);
    thrmgr_group_release(group);
    join_all_threads();
}

SCENARIO(default_pool_is_one_for_threads_that_race_to_make_it) {
    std::array<threadpool_t *, 2> pools{};
    std::array<Job, 2> jobs;
    const auto use = [&](int index) {
        pools[index] = thrmgr_default();
        jobs[index].submit(pools[index]);
    };
    {
        const Host other([&] { use(0); });
        use(1);
    }
    EXPECT(pools[0] == pools[1]);
    thrmgr::api::unwrap(pools[0]).destroy();
}

SCENARIO(watchdog_is_replaced_from_two_threads_and_ends_with_its_pool) {
    threadpool_t *pool = make_pool(1, 4);
    const auto watch = [pool] {
        const auto ignore = [](void *, const char *, const char *, std::uint64_t) {};
        EXPECT(thrmgr::api::unwrap(pool).set_watchdog(kSeconds, ignore, nullptr) == 0);
    };
    {
        const Host other(watch);
        maybe() ? watch()
                : EXPECT(thrmgr::api::unwrap(pool).set_watchdog(0, nullptr, nullptr) == 0);
    }
    thrmgr_destroy(pool);
}
