// A job that another forks is never out of reach, though it may be in its worker's local queue.
#include <array>

#include "model/scenarios/support.hpp"

using namespace model;

SCENARIO(forks_of_a_blocked_parent_go_to_another_worker) {
    threadpool_t *pool = make_pool(2, kRoomToLend);
    Job first;
    Job second;
    std::array<Job, 3> children;
    Job parent([&] {
        jobgroup_t *group = thrmgr_group_new();
        for (Job &child : children) {
            child.submit(pool, group);
            if (maybe()) child.ended.await();
        }
        if (maybe()) wait_for(group);
        thrmgr_group_release(group);
    });
    maybe_warm_up(pool, first, second);
    parent.submit(pool);
    for (const Job &child : children) child.ended.await();
    thrmgr_destroy(pool);
}

SCENARIO(forks_are_not_hidden_from_a_helper) {
    threadpool_t *pool = make_pool(2, kRoomToLend);
    jobgroup_t *group = thrmgr_group_new();
    Job filler;
    Job grandchild;
    Job afterthought;
    Job child([&] {
        if (maybe()) settle();
        grandchild.submit(pool, group);
        grandchild.ended.await();
    });
    Job helper([&] {
        child.started.await();
        wait_for(group);
    });
    Job parent([&] {
        filler.submit(pool); // it saturates the pool, which lets the local queue open
        child.submit(pool, group);
        wait_for(group);
        afterthought.submit(pool, group);
    });
    helper.submit(pool);
    helper.started.await();
    parent.submit(pool);
    afterthought.ended.await();
    thrmgr_destroy(pool);
    thrmgr_group_release(group);
}

SCENARIO(forks_are_not_hidden_from_terminate) {
    threadpool_t *pool = make_pool(1, kRoomToLend);
    jobgroup_t *group = thrmgr_group_new();
    std::array<Job, 3> children;
    Job late;
    Tally terminated;
    Job parent([&] {
        for (Job &child : children) EXPECT(child.offer(pool, group) != EDEADLK);
        terminated.await();
        EXPECT(late.offer(pool, group) == ECANCELED);
        wait_for(group);
    });
    parent.submit(pool);
    maybe() ? settle() : parent.started.await();
    thrmgr_group_terminate(group);
    terminated.add();
    thrmgr_destroy(pool);
    for (const Job &child : children) EXPECT(child.started.value() == 0);
    thrmgr_group_release(group);
}

SCENARIO(forks_that_outlive_their_parent_are_not_hidden_from_a_drain) {
    threadpool_t *pool = make_pool(1, kRoomToLend);
    std::array<Job, 2> children;
    Job parent([&] {
        for (Job &child : children) {
            jobgroup_t *group = thrmgr_group_new();
            child.submit(pool, group);
            thrmgr_group_release(group);
        }
    });
    parent.submit(pool);
    EXPECT(thrmgr_drain(pool, THRMGR_FOREVER) == 0);
    for (const Job &child : children) child.expect_ended();
    thrmgr_destroy(pool);
}
