#include "faults/faults.h"

enum { REQUESTS = 40 };

typedef struct results {
    counter_t worked, done, cancelled;
} results_t;

static void work(void *results) { counter_add(&((results_t *)results)->worked, 1); }

static void done(void *arg, int status) {
    results_t *results = arg;
    counter_add(status == 0 ? &results->done : &results->cancelled, 1);
}

static void make_requests(threadpool_t *pool, thrmgr_scheduler_t *scheduler, bool discards) {
    gate_t gate = {0};
    results_t results = {0};
    const bool held = try_to_hold_a_worker(pool, &gate);
    int accepted = 0;
    int cancelled = 0;
    for (int i = 0; i < REQUESTS; i++) {
        const thrmgr_request_t request = {
            .work = work, .done = done, .arg = &results, .priority = i % 7};
        uint64_t id;
        if (!WORKED(thrmgr_scheduler_request(scheduler, &request, 0, &id))) continue;
        accepted++;
        if (!held || i % 3 != 0) continue;
        EXPECT_EQ(thrmgr_scheduler_cancel(scheduler, id), 0);
        cancelled++;
    }
    EXPECT(thrmgr_scheduler_fd(scheduler) >= 0);
    thrmgr_scheduler_poll(scheduler);
    EXPECT_EQ(counter_get(&results.cancelled), cancelled);
    if (discards) EXPECT_EQ(thrmgr_close(pool, THRMGR_DISCARD), 0);
    gate_open(&gate);
    if (!discards) EXPECT_EQ(thrmgr_scheduler_run(scheduler), 0);
    EXPECT_EQ(thrmgr_scheduler_destroy(scheduler), 0);
    drain(pool);
    EXPECT_EQ(counter_get(&results.done), counter_get(&results.worked));
    EXPECT_EQ(counter_get(&results.done) + counter_get(&results.cancelled), accepted);
}

static void use_a_scheduler(bool discards) {
    threadpool_t *pool = try_pool(1, 2 * REQUESTS);
    if (pool == NULL) return;
    thrmgr_scheduler_t *scheduler;
    if (WORKED(thrmgr_scheduler_create(pool, &scheduler))) make_requests(pool, scheduler, discards);
    thrmgr_destroy(pool);
}

SCENARIO(requests_are_cancelled_and_run) { use_a_scheduler(false); }

SCENARIO(requests_are_cancelled_and_discarded) { use_a_scheduler(true); }

static thrmgr_scheduler_t *to_release;
static gate_t all_requested;

static void release_from_work(void *results) {
    gate_pass(&all_requested);
    thrmgr_scheduler_release(to_release);
    work(results);
}

SCENARIO(a_scheduler_is_released_by_its_own_work) {
    threadpool_t *pool = try_pool(1, 2 * REQUESTS);
    if (pool == NULL) return;
    results_t results = {0};
    int accepted = 0;
    all_requested = (gate_t){0};
    if (WORKED(thrmgr_scheduler_create(pool, &to_release))) {
        for (int i = 0; i < REQUESTS; i++) {
            const thrmgr_request_t request = {
                .work = accepted == 0 ? release_from_work : work, .done = done, .arg = &results};
            uint64_t id;
            if (WORKED(thrmgr_scheduler_request(to_release, &request, 0, &id))) accepted++;
        }
        gate_open(&all_requested);
        if (accepted == 0) thrmgr_scheduler_release(to_release);
    }
    thrmgr_destroy(pool);
    EXPECT_EQ(counter_get(&results.done), counter_get(&results.worked));
    EXPECT_EQ(counter_get(&results.done) + counter_get(&results.cancelled), accepted);
}
