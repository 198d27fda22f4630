#include "faults/faults.h"

/* Enough to make a lane grow several times. */
enum { MANY = 400 };

static const thrmgr_job_t single = {.lane = THRMGR_SINGLE}, bulk = {.lane = THRMGR_BULK};

static void expect_counters(threadpool_t *pool, account_t *account, int others) {
    drain(pool);
    EXPECT_SETTLED(account);
    const thrmgr_stats_t stats = stats_of(pool);
    EXPECT_EQ(stats.accepted, counter_get(&account->accepted) + others);
    EXPECT_EQ(stats.completed + stats.dropped, stats.accepted);
}

static void queue_up_and_close(thrmgr_close_t mode) {
    threadpool_t *pool = try_pool(1, 4 * MANY);
    if (pool == NULL) return;
    gate_t gate = {0};
    account_t account = {0};
    const bool held = try_to_hold_a_worker(pool, &gate);
    try_jobs(pool, &account, single, MANY);
    try_jobs(pool, &account, bulk, MANY);
    EXPECT_EQ(thrmgr_close(pool, mode), 0);
    if (held && mode == THRMGR_DISCARD) EXPECT_SETTLED(&account);
    gate_open(&gate);
    expect_counters(pool, &account, held);
    thrmgr_destroy(pool);
    if (mode == THRMGR_FINISH) EXPECT_EQ(counter_get(&account.tally.dropped), 0);
}

SCENARIO(a_long_queue_is_finished) { queue_up_and_close(THRMGR_FINISH); }

SCENARIO(a_long_queue_is_discarded) { queue_up_and_close(THRMGR_DISCARD); }

SCENARIO(a_batch_passes_through_a_short_queue) {
    threadpool_t *pool = try_pool(3, 8);
    if (pool == NULL) return;
    account_t account = {0};
    thrmgr_job_t jobs[MANY];
    for (int i = 0; i < MANY; i++) {
        jobs[i] = tally_job(&account.tally);
        jobs[i].lane = i % 100 < 70 ? THRMGR_SINGLE : THRMGR_BULK;
    }
    size_t accepted = 0;
    const bool whole = WORKED(thrmgr_submit_batch(pool, jobs, MANY, THRMGR_FOREVER, &accepted));
    EXPECT_EQ(accepted == MANY, whole);
    counter_add(&account.accepted, (int)accepted);
    expect_counters(pool, &account, 0);
    thrmgr_destroy(pool);
}

SCENARIO(a_pool_starts_with_threads_and_is_resized) {
    counter_t hook_calls = {0};
    thrmgr_config_t config = THRMGR_CONFIG_INIT;
    config.min_threads = 2;
    config.on_thread_start = config.on_thread_stop = counter_job;
    config.context = &hook_calls;
    threadpool_t *pool;
    if (WORKED(thrmgr_create(&config, &pool))) {
        const int before = stats_of(pool).max_threads;
        const bool resized = WORKED(thrmgr_resize(pool, 4, 1000));
        EXPECT_EQ(stats_of(pool).max_threads, resized ? 1000 : before);
        EXPECT(stats_of(pool).threads_live >= (resized ? 4 : 2));
        account_t account = {0};
        try_jobs(pool, &account, single, 4);
        WORKED(thrmgr_resize(pool, 0, 0));
        expect_counters(pool, &account, 0);
        thrmgr_destroy(pool);
    }
    EXPECT_EQ(counter_get(&hook_calls) % 2, 0);
}

typedef struct nest {
    threadpool_t *pool;
    account_t account;
    counter_t left, ended;
} nest_t;

static void resubmit(void *arg) {
    nest_t *nest = arg;
    if (counter_add(&nest->left, -1) > 0 && WORKED(thrmgr_run(nest->pool, resubmit, nest))) return;
    counter_add(&nest->ended, 1);
}

SCENARIO(a_job_resubmits_itself_into_a_full_pool) {
    nest_t nest = {.pool = try_pool(1, 1), .left = {100 * THRMGR_INLINE_DEPTH_LIMIT}};
    if (nest.pool == NULL) return;
    if (WORKED(thrmgr_run(nest.pool, resubmit, &nest))) counter_wait(&nest.ended, 1);
    thrmgr_destroy(nest.pool);
}

static void fill_and_destroy(void *arg) {
    nest_t *nest = arg;
    try_jobs(nest->pool, &nest->account, single, 4);
    thrmgr_destroy(nest->pool);
    counter_add(&nest->ended, 1);
}

SCENARIO(a_job_destroys_its_own_pool) {
    static nest_t nest;
    nest.pool = try_pool(2, 8);
    if (nest.pool == NULL) return;
    const int ended = counter_get(&nest.ended);
    if (!WORKED(thrmgr_run(nest.pool, fill_and_destroy, &nest))) {
        thrmgr_destroy(nest.pool);
        return;
    }
    counter_wait(&nest.ended, ended + 1);
    counter_wait(&nest.account.tally.ran, counter_get(&nest.account.accepted));
}

SCENARIO(jobs_are_submitted_in_exclusive_mode) {
    threadpool_t *pool = try_pool(2, 8);
    if (pool == NULL) return;
    account_t account = {0};
    EXPECT_EQ(thrmgr_exclusive_begin(pool, THRMGR_FOREVER), 0);
    try_jobs(pool, &account, single, 4);
    EXPECT_EQ(counter_get(&account.tally.ran), 0);
    EXPECT_EQ(thrmgr_exclusive_end(pool), 0);
    counter_wait(&account.tally.ran, counter_get(&account.accepted));
    thrmgr_destroy(pool);
}

SCENARIO(the_default_pool_is_made, .kept_blocks = 2) {
    threadpool_t *pool = thrmgr_default();
    if (WORKED_ERRNO(pool != NULL)) EXPECT(thrmgr_default() == pool);
}
