// Random trees of jobs, with one disturbance from outside. No job blocks but in the library, so
// whatever stalls is the library's doing.
#include <memory>
#include <vector>

#include "model/scenarios/support.hpp"

using namespace model;

namespace {

class Tree {
public:
    Tree(threadpool_t *pool, int depth) : pool_(pool), job_([this] { branch(); }) {
        for (int count = depth != 0 ? choose(3) : 0; count != 0; --count) {
            children_.push_back(std::make_unique<Tree>(pool, depth - 1));
        }
    }

    void plant(jobgroup_t *group) {
        const int result = job_.offer(pool_, group, choose(4) == 0 ? THRMGR_BULK : THRMGR_SINGLE);
        EXPECT(result == 0 || result == ESHUTDOWN || result == ECANCELED ||
               (result == EDEADLK && conditions.stacks_are_half_used));
    }

private:
    void branch() {
        jobgroup_t *group = choose(4) != 0 ? thrmgr_group_new() : nullptr;
        for (const auto &child : children_) child->plant(group);
        if (choose(6) == 0) thrmgr_group_terminate(group);
        if (choose(4) != 0) wait_for(group);
        thrmgr_group_release(group);
    }

    threadpool_t *pool_;
    std::vector<std::unique_ptr<Tree>> children_;
    Job job_;
};

void disturb(threadpool_t *pool) {
    switch (choose(5)) {
    case 0:
        EXPECT(thrmgr_resize(pool, choose(2), 1 + choose(3)) == 0);
        break;
    case 1:
        EXPECT(thrmgr_exclusive_begin(pool, THRMGR_FOREVER) == 0);
        EXPECT(thrmgr_exclusive_end(pool) == 0);
        break;
    case 2:
        EXPECT(thrmgr_close(pool, maybe() ? THRMGR_FINISH : THRMGR_DISCARD) == 0);
        break;
    default:
        EXPECT(thrmgr_drain(pool, THRMGR_FOREVER) == 0);
    }
}

} // namespace

SCENARIO(mixed_trees_of_jobs_all_end) {
    conditions.stacks_are_half_used = choose(4) == 0;
    if (conditions.stacks_are_half_used)
        rely_on_timers(kSeconds); // the wait graph may fail a submit
    threadpool_t *pool =
        make_pool(1 + choose(3), maybe() ? 1 + choose(3) : kRoomToLend, kIdleSeconds);
    Tree first(pool, 2);
    Tree second(pool, 2);
    {
        const Host other([&] {
            first.plant(nullptr);
            disturb(pool);
        });
        second.plant(nullptr);
    }
    EXPECT(thrmgr_drain(pool, THRMGR_FOREVER) == 0);
    thrmgr_destroy(pool);
}
