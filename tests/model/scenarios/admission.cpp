// A full pool.
#include <array>

#include "model/scenarios/support.hpp"

using namespace model;

namespace {

// Lets the producers that are first in line wait long enough to have a place kept for them.
void starve() {
    settle();
    pass_time(2 * kMillisecond);
    settle();
}

} // namespace

SCENARIO(admission_lets_in_every_blocked_producer) {
    threadpool_t *pool = make_pool(one_or_two(), one_or_two());
    std::array<Job, 5> jobs;
    {
        const Host second([&] { jobs[0].submit(pool, nullptr, either_lane()); });
        const Host third([&] { jobs[1].submit(pool, nullptr, either_lane()); });
        for (int index = 2; index < 5; ++index) jobs[index].submit(pool, nullptr, either_lane());
    }
    for (const Job &job : jobs) job.ended.await();
    thrmgr_destroy(pool);
}

SCENARIO(admission_keeps_a_place_for_a_starving_producer) {
    threadpool_t *pool = make_pool(1, 1);
    Held held;
    Job starving;
    Job other_lane;
    Job newcomer([&] { EXPECT(starving.ended.value() == 1); });
    held.occupy(pool);
    {
        const Host first([&] { starving.submit(pool); });
        starve();
        const Host second([&] { other_lane.submit(pool, nullptr, THRMGR_BULK); });
        if (maybe()) starve();
        held.let_go.add();
        newcomer.submit(pool, nullptr, either_lane());
    }
    newcomer.ended.await();
    other_lane.ended.await();
    thrmgr_destroy(pool);
}

SCENARIO(admission_fills_two_places_from_two_lanes_while_jobs_block) {
    threadpool_t *pool = make_pool(2, 2);
    std::array<Held, 4> held;
    held[0].occupy(pool);
    held[1].occupy(pool);
    {
        const Host single([&] { held[2].submit(pool); });
        const Host bulk([&] { held[3].submit(pool, nullptr, THRMGR_BULK); });
        if (maybe()) starve();
        held[0].let_go.add();
        held[1].let_go.add();
    }
    held[2].let_go.add();
    held[3].let_go.add();
    thrmgr_destroy(pool);
}

SCENARIO(admission_passes_the_turn_on_when_a_producer_gives_up) {
    threadpool_t *pool = make_pool(1, 1);
    Held held;
    Job impatient;
    Job patient;
    held.occupy(pool);
    {
        const Host first([&] {
            const int result = impatient.offer(pool, nullptr, either_lane(), 3);
            EXPECT(result == 0 || result == ETIMEDOUT);
        });
        starve();
        const Host second([&] { patient.submit(pool, nullptr, either_lane()); });
        if (maybe()) settle();
        pass_time(2 * kMillisecond);
        held.let_go.add();
    }
    patient.ended.await();
    thrmgr_destroy(pool);
}

SCENARIO(admission_lets_in_the_next_in_line_though_the_pool_stays_nearly_full) {
    rely_on_timers(kMillisecond);
    threadpool_t *pool = make_pool(1, 4);
    std::array<Held, 4> held;
    std::array<Job, 3> jobs;
    Tally entered;
    const auto enter = [&](Job &job) {
        job.submit(pool);
        entered.add();
    };
    for (Held &each : held) each.submit(pool);
    {
        const Host first([&] { enter(jobs[0]); });
        const Host second([&] { enter(jobs[1]); });
        settle();
        held[0].let_go.add();
        entered.await(1);
        const Host newcomer([&] { enter(jobs[2]); });
        if (maybe()) settle();
        held[1].let_go.add();
        entered.await(2);
        held[2].let_go.add();
        held[3].let_go.add();
    }
    for (const Job &job : jobs) job.ended.await();
    thrmgr_destroy(pool);
}

SCENARIO(admission_lets_jobs_submit_to_their_own_full_pool) {
    conditions.stacks_are_half_used = choose(3) == 0;
    threadpool_t *pool = make_pool(one_or_two(), 2);
    Job first_child;
    Job second_child;
    Job first([&] { first_child.submit(pool, nullptr, either_lane()); });
    Job second([&] {
        const int result = second_child.offer(pool);
        EXPECT(result == 0 || (result == EDEADLK && conditions.stacks_are_half_used));
    });
    first.submit(pool);
    second.submit(pool);
    first_child.ended.await();
    second.ended.await();
    thrmgr_destroy(pool);
}

SCENARIO(admission_wakes_a_worker_when_the_other_blocks_on_it) {
    threadpool_t *pool = make_pool(2, 2);
    jobgroup_t *group = thrmgr_group_new();
    Tally both_run;
    Job child;
    Job parent([&] {
        both_run.await();
        child.submit(pool);
    });
    Job waiter([&] {
        both_run.add();
        wait_for(group);
    });
    parent.submit(pool, group);
    parent.started.await();
    waiter.submit(pool);
    waiter.ended.await();
    thrmgr_destroy(pool);
    thrmgr_group_release(group);
}

SCENARIO(admission_wakes_a_worker_when_the_other_blocks_on_another_pool) {
    threadpool_t *pool = make_pool(2, 2);
    threadpool_t *other_pool = make_pool(1, 1);
    Tally go;
    Job child;
    Job drainer([&] {
        go.await();
        EXPECT(thrmgr_drain(other_pool, THRMGR_FOREVER) == 0);
    });
    Job parent([&] { child.submit(pool); });
    Job elsewhere([&] { child.ended.await(); });
    elsewhere.submit(other_pool);
    drainer.submit(pool);
    parent.submit(pool);
    if (maybe()) settle();
    go.add();
    child.ended.await();
    thrmgr_destroy(pool);
    thrmgr_destroy(other_pool);
}

SCENARIO(admission_does_not_leave_the_only_worker_waiting_behind_others) {
    threadpool_t *pool = make_pool(1, 2);
    Held held;
    std::array<Job, 3> jobs;
    Job parent([&] { jobs[0].submit(pool); });
    held.occupy(pool);
    parent.submit(pool);
    {
        const Host first([&] { jobs[1].submit(pool); });
        const Host second([&] { jobs[2].submit(pool); });
        if (maybe()) starve();
        held.let_go.add();
    }
    for (const Job &job : jobs) job.ended.await();
    thrmgr_destroy(pool);
}

SCENARIO(admission_never_refuses_the_successor_of_a_job_on_a_deep_stack) {
    conditions.stacks_are_half_used = true;
    const int chains = one_or_two();
    threadpool_t *pool = make_pool(chains, chains);
    struct Chain {
        threadpool_t *pool;
        Job last{};
        Job second{[this] { last.submit(pool); }};
        Job first{[this] { second.submit(pool); }};
    };
    std::array<Chain, 2> all{Chain{pool}, Chain{pool}};
    for (int index = 0; index < chains; ++index) all[index].first.submit(pool);
    for (int index = 0; index < chains; ++index) all[index].last.ended.await();
    thrmgr_destroy(pool);
}

SCENARIO(admission_wakes_a_worker_that_waits_for_the_bulk_lane_when_the_other_blocks_on_it) {
    threadpool_t *pool = make_pool(2, 3, kIdleSeconds);
    jobgroup_t *group = thrmgr_group_new();
    Tally go;
    std::array<Job, 2> children;
    Job waiter([&] {
        go.await();
        wait_for(group);
    });
    Job parent([&] {
        for (Job &child : children) child.submit(pool, nullptr, THRMGR_BULK);
    });
    waiter.submit(pool);
    waiter.started.await();
    parent.submit(pool, group);
    if (maybe()) settle();
    go.add();
    waiter.ended.await();
    thrmgr_destroy(pool);
    thrmgr_group_release(group);
}
