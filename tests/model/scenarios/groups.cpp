// Groups: counts, lifetime, helping, terminating, and waits that could never end.
#include <array>

#include "api/boundary.hpp"
#include "model/scenarios/support.hpp"

using namespace model;

namespace {

// A job that forks two children and joins them.
struct Parent : Job {
    explicit Parent(threadpool_t *pool)
        : Job([this, pool] {
              jobgroup_t *group = thrmgr_group_new();
              for (Job &child : children) child.submit(pool, group);
              wait_for(group);
              for (const Job &child : children) child.expect_ended();
              thrmgr_group_release(group);
          }) {}

    std::array<Job, 2> children;
};

} // namespace

SCENARIO(group_wait_returns_after_the_last_job_even_one_added_by_another) {
    threadpool_t *pool = make_pool(2, 4);
    jobgroup_t *group = thrmgr_group_new();
    Job child;
    Job parent([&] { child.submit(pool, group, either_lane()); });
    Job other;
    parent.submit(pool, group);
    other.submit(pool, group, either_lane());
    if (maybe()) {
        wait_for(group);
        for (const Job *job : {&child, &parent, &other}) job->expect_ended();
    }
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
}

SCENARIO(group_parents_finish_on_as_many_threads) {
    threadpool_t *pool = make_pool(one_or_two(), maybe() ? 3 : kRoomToLend);
    Parent first(pool);
    Parent second(pool);
    first.submit(pool);
    if (maybe()) {
        second.submit(pool);
        second.ended.await();
    }
    first.ended.await();
    thrmgr_destroy(pool);
}

SCENARIO(group_helper_wakes_for_a_job_that_comes_later) {
    threadpool_t *pool = make_pool(1, 4);
    threadpool_t *other_pool = make_pool(1, 4);
    jobgroup_t *group = thrmgr_group_new();
    Job late;
    Job sender([&] {
        late.submit(pool, group);
        late.ended.await();
    });
    Job helper([&] { wait_for(group); });
    sender.submit(other_pool, group);
    helper.submit(pool);
    helper.ended.await();
    thrmgr_destroy(other_pool);
    thrmgr_destroy(pool);
    thrmgr_group_release(group);
}

SCENARIO(group_moves_on_from_a_pool_that_is_destroyed) {
    threadpool_t *old_pool = make_pool(1, 4);
    threadpool_t *pool = make_pool(1, 4);
    jobgroup_t *group = thrmgr_group_new();
    std::array<Job, 2> earlier;
    std::array<Job, 2> later;
    Tally destroyed;
    {
        const Host destroyer([&] {
            for (Job &job : earlier) job.submit(old_pool, group);
            thrmgr_destroy(old_pool);
            destroyed.add();
        });
        const Host producer([&] {
            destroyed.await();
            const int result = later[0].offer(pool, group);
            EXPECT(result == 0 || result == ECANCELED);
        });
        destroyed.await();
        if (maybe()) {
            later[1].submit(pool, group);
        } else {
            maybe() ? wait_for(group) : thrmgr_group_terminate(group);
        }
    }
    wait_for(group);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
}

// A refused submit reads the share, and leaves no job whose end would order that with its reuse.
SCENARIO(group_moves_on_from_a_pool_that_refused_it_and_destroyed_itself) {
    threadpool_t *old_pool = make_pool(1, 1);
    threadpool_t *pool = make_pool(1, 4);
    jobgroup_t *group = thrmgr_group_new();
    Job refused;
    Job later;
    Job destroyer([&] {
        EXPECT(refused.offer(old_pool, group, THRMGR_SINGLE, 0) == EAGAIN);
        thrmgr_destroy(old_pool);
    });
    {
        // Not this thread, which is to know nothing of the old pool's visitors.
        const Host starter([&] { destroyer.submit(old_pool); });
        destroyer.ended.await();
        settle();
        later.submit(pool, group);
    }
    wait_for(group);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
    join_all_threads();
}

SCENARIO(group_moves_on_only_once_a_batch_has_left_the_destroyed_pool) {
    threadpool_t *old_pool = make_pool(1, 4);
    threadpool_t *pool = make_pool(1, 4);
    jobgroup_t *group = thrmgr_group_new();
    Job destroyer([&] { thrmgr_destroy(old_pool); });
    Job refused;
    Job later;
    Tally was_refused;
    {
        // The steps of a batch, with a pause between its two runs.
        const Host producer([&] {
            const thrmgr::Pool::Visit visit(thrmgr::api::unwrap(old_pool));
            destroyer.submit(old_pool, group);
            destroyer.ended.await();
            settle();
            EXPECT(refused.offer(old_pool, group) == ESHUTDOWN);
            was_refused.add();
        });
        was_refused.await();
        if (maybe()) settle();
        later.submit(pool, group);
    }
    wait_for(group);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
    join_all_threads();
}

SCENARIO(group_classic_gives_the_last_reference_to_exactly_one) {
    threadpool_t *pool = make_pool(2, 4);
    jobgroup_t *group = thrmgr_group_new();
    Tally last;
    const auto report = [&] { last.add(thrmgr_group_finished(group, EXIT_OK)); };
    Job first(report);
    Job second(report);
    first.dispatch(pool, group);
    second.dispatch(pool, group);
    const bool waits = maybe();
    unsigned ok = 2;
    waits ? thrmgr_group_waitforall(group, &ok, nullptr, nullptr) : report();
    thrmgr_destroy(pool);
    EXPECT(ok == 2 && last.value() == (waits ? 0 : 1));
}

SCENARIO(group_classic_outlives_a_job_that_another_thread_reports_for) {
    threadpool_t *pool = make_pool(1, 4);
    jobgroup_t *group = thrmgr_group_new();
    Job job;
    job.dispatch(pool, group);
    job.started.await();
    EXPECT(thrmgr_group_finished(group, EXIT_OK) == 0);
    EXPECT(thrmgr_group_finished(group, EXIT_OK) == 1);
    thrmgr_destroy(pool);
}

SCENARIO(group_outlives_a_wait_during_which_its_owner_lets_go) {
    threadpool_t *pool = make_pool(1, 4);
    jobgroup_t *group = thrmgr_group_new();
    Held held;
    held.occupy(pool, group);
    const Host waiter([&] { wait_for(group); });
    settle();
    held.let_go.add();
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
}

SCENARIO(group_terminate_releases_a_producer_that_is_behind_others) {
    threadpool_t *pool = make_pool(1, 1);
    jobgroup_t *group = thrmgr_group_new();
    Held held;
    Job unrelated;
    Job refused;
    held.occupy(pool);
    {
        const Host bystander([&] { unrelated.submit(pool); });
        settle();
        {
            const Host producer([&] { EXPECT(refused.offer(pool, group) == ECANCELED); });
            if (maybe()) settle();
            thrmgr_group_terminate(group);
        }
        held.let_go.add();
    }
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
}

SCENARIO(group_terminate_runs_drops_or_refuses_each_job) {
    threadpool_t *pool = make_pool(1, one_or_two());
    jobgroup_t *group = thrmgr_group_new();
    bool reason = false;
    const auto look = [&] { EXPECT(thrmgr_cancelled() == 0 || reason); };
    std::array<Job, 3> jobs{Job(look), Job(look), Job(look)};
    {
        const Host producer([&] {
            for (Job &job : jobs) {
                const int result = job.offer(pool, group, either_lane());
                EXPECT(result == 0 || result == ECANCELED);
            }
        });
        if (maybe()) jobs[0].started.await();
        reason = true;
        thrmgr_group_terminate(group);
    }
    wait_for(group);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
}

SCENARIO(group_terminate_leaves_nothing_queued_on_a_stuck_pool) {
    threadpool_t *pool = make_pool(1, 1 + one_or_two());
    jobgroup_t *group = thrmgr_group_new();
    Held held;
    std::array<Job, 3> jobs;
    Job unrelated;
    held.occupy(pool);
    {
        const Host producer([&] {
            for (Job &job : jobs) EXPECT(job.offer(pool, group) != EDEADLK);
        });
        const Host bystander([&] { unrelated.submit(pool); });
        if (maybe()) settle();
        thrmgr_group_terminate(group);
    }
    wait_for(group);
    held.let_go.add();
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
}

SCENARIO(group_terminate_after_a_discard_drops_no_other_job) {
    threadpool_t *pool = make_pool(1, 8);
    jobgroup_t *group = thrmgr_group_new();
    Held held;
    Job classic;
    std::array<Job, 2> jobs;
    held.occupy(pool);
    classic.dispatch(pool);
    for (Job &job : jobs) job.submit(pool, group);
    EXPECT(thrmgr_close(pool, THRMGR_DISCARD) == 0);
    held.let_go.add();
    thrmgr_group_terminate(group);
    classic.started.await();
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
}

SCENARIO(group_cycle_fails_exactly_one_wait) {
    rely_on_timers(kSeconds);
    threadpool_t *pool = make_pool(2, 4);
    const std::array groups{thrmgr_group_new(), thrmgr_group_new()};
    Tally arrived;
    Tally failed;
    const auto wait_across = [&](int other) {
        arrived.add();
        arrived.await(2);
        failed.add(thrmgr_group_wait(groups[other], THRMGR_FOREVER) == EDEADLK ? 1 : 0);
    };
    Job first([&] { wait_across(1); });
    Job second([&] { wait_across(0); });
    first.submit(pool, groups[0]);
    second.submit(pool, groups[1]);
    thrmgr_destroy(pool);
    EXPECT(failed.value() == 1);
    for (jobgroup_t *group : groups) thrmgr_group_release(group);
}

SCENARIO(group_helper_that_is_slow_to_wake_is_no_deadlock) {
    threadpool_t *pool = make_pool(1, 2);
    threadpool_t *other_pool = make_pool(1, 4);
    jobgroup_t *group = thrmgr_group_new();
    Tally go;
    std::array<Job, 2> children;
    Job sender([&] {
        go.await();
        for (Job &child : children) child.submit(pool, group);
    });
    Job helper([&] { wait_for(group); });
    sender.submit(other_pool, group);
    helper.submit(pool);
    settle();
    pass_time(2 * kMillisecond);
    settle();
    go.add();
    pass_time(2 * kMillisecond);
    helper.ended.await();
    thrmgr_destroy(other_pool);
    thrmgr_destroy(pool);
    thrmgr_group_release(group);
}
