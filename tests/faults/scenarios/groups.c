#include "faults/faults.h"

SCENARIO(a_group_in_two_pools_is_terminated) {
    threadpool_t *pools[] = {try_pool(1, 256), try_pool(1, 256)};
    jobgroup_t *group = thrmgr_group_new();
    gate_t gates[2] = {0};
    account_t grouped = {0};
    account_t others = {0};
    if (WORKED_ERRNO(group != NULL)) {
        for (int i = 0; i < 2; i++) {
            if (pools[i] == NULL || !try_to_hold_a_worker(pools[i], &gates[i])) continue;
            try_jobs(pools[i], &grouped, (thrmgr_job_t){.group = group}, 100);
            try_jobs(pools[i], &others, (thrmgr_job_t){0}, 3);
            try_jobs(pools[i], &grouped, in_bulk((thrmgr_job_t){.group = group}), 3);
        }
        thrmgr_group_terminate(group);
        EXPECT_EQ(counter_get(&grouped.tally.dropped), counter_get(&grouped.accepted));
        EXPECT_EQ(thrmgr_group_wait(group, 0), 0);
    }
    thrmgr_group_release(group);
    for (int i = 0; i < 2; i++) {
        gate_open(&gates[i]);
        thrmgr_destroy(pools[i]);
    }
    EXPECT_EQ(counter_get(&others.tally.ran), counter_get(&others.accepted));
}

typedef struct family {
    threadpool_t *home, *abroad;
} family_t;

static void raise_children(void *arg) {
    const family_t *family = arg;
    jobgroup_t *group = thrmgr_group_new();
    if (!WORKED_ERRNO(group != NULL)) return;
    account_t children = {0};
    try_jobs(family->abroad, &children, (thrmgr_job_t){.group = group}, 3);
    try_jobs(family->home, &children, (thrmgr_job_t){.group = group}, 20);
    EXPECT_EQ(thrmgr_group_wait(group, THRMGR_FOREVER), 0);
    EXPECT_SETTLED(&children);
    thrmgr_group_release(group);
}

SCENARIO(parents_wait_for_their_children) {
    family_t family = {try_pool(2, 16), try_pool(1, 2)};
    for (int i = 0; i < 3 && family.home != NULL && family.abroad != NULL; i++) {
        WORKED(thrmgr_run(family.home, raise_children, &family));
    }
    thrmgr_destroy(family.home);
    thrmgr_destroy(family.abroad);
}
