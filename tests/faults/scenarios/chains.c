#include "faults/faults.h"

static int finish_step(void *tally) {
    counter_add(&((tally_t *)tally)->ran, 1);
    return 0;
}

SCENARIO(chains_are_run_and_dropped) {
    enum { STEPS = 20 };
    threadpool_t *pool = try_pool(1, 8);
    jobgroup_t *group = thrmgr_group_new();
    gate_t gate = {0};
    account_t account = {0};
    if (WORKED_ERRNO(group != NULL) && pool != NULL) {
        thrmgr_step_t steps[STEPS];
        for (int i = 0; i < STEPS; i++) {
            steps[i] = (thrmgr_step_t){finish_step, &account.tally, tally_job(NULL).drop};
        }
        try_to_hold_a_worker(pool, &gate);
        for (int i = 0; i < 4; i++) {
            if (!WORKED(thrmgr_submit_chain(pool, steps, STEPS, i % 2 ? group : NULL, 0))) continue;
            counter_add(&account.accepted, STEPS);
        }
        thrmgr_group_terminate(group);
    }
    gate_open(&gate);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
    EXPECT_SETTLED(&account);
}
