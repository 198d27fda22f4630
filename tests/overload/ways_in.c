#include "ways_in.h"

static thrmgr_fn step_function;

static int run_step(void *arg) {
    step_function(arg);
    return 0;
}

void inlet_open(inlet_t *inlet, way_t way, thrmgr_fn run, int max_threads, int queue_max) {
    const thrmgr_config_t config = {
        .max_threads = max_threads, .queue_max = queue_max, .handler = run};
    *inlet = (inlet_t){.way = way, .run = run, .pool = pool_from(config)};
    if (way == GROUPED || way == GROUPED_BULK) inlet->group = thrmgr_group_new();
    if (way == CHAIN) step_function = run;
    if (way == REQUEST)
        assert_int_equal(thrmgr_scheduler_create(inlet->pool, &inlet->scheduler), 0);
}

int inlet_submit(const inlet_t *inlet, void *arg) {
    const thrmgr_job_t job = in_group(inlet->group, job_of(inlet->run, arg));
    const thrmgr_job_t bulk_job = in_bulk(job);
    const thrmgr_step_t step = {.run = run_step, .arg = arg};
    const thrmgr_request_t request = {.work = inlet->run, .arg = arg};
    switch (inlet->way) {
    case BULK:
    case GROUPED_BULK:
        return thrmgr_submit(inlet->pool, &bulk_job, THRMGR_FOREVER);
    case BATCH:
        return thrmgr_submit_batch(inlet->pool, &job, 1, THRMGR_FOREVER, NULL);
    case CHAIN:
        return thrmgr_submit_chain(inlet->pool, &step, 1, NULL, THRMGR_FOREVER);
    case CLASSIC:
        return thrmgr_dispatch(inlet->pool, arg) ? 0 : errno;
    case CLASSIC_BULK:
        return thrmgr_group_dispatch(inlet->pool, NULL, arg, 1) ? 0 : errno;
    case REQUEST:
        return thrmgr_scheduler_request(inlet->scheduler, &request, THRMGR_FOREVER, NULL);
    default:
        return thrmgr_submit(inlet->pool, &job, THRMGR_FOREVER);
    }
}

void inlet_fill(const inlet_t *inlet, void *arg, int count) {
    for (int i = 0; i < count; i++) EXPECT_EQ(inlet_submit(inlet, arg), 0);
}

void inlet_close(inlet_t *inlet) {
    drain(inlet->pool);
    assert_int_equal(thrmgr_scheduler_destroy(inlet->scheduler), 0);
    thrmgr_group_release(inlet->group);
    thrmgr_destroy(inlet->pool);
}
