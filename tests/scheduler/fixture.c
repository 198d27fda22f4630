#include "fixture.h"

#include <poll.h>

threadpool_t *pool;
thrmgr_scheduler_t *scheduler;
gate_t gate;
static counter_t works, dones;

void open_fixture(int max_threads, int queue_max) {
    gate = (gate_t){0};
    works = dones = (counter_t){0};
    pool = pool_new(max_threads, queue_max);
    assert_int_equal(thrmgr_scheduler_create(pool, &scheduler), 0);
}

void open_stuck_fixture(int queue_max) {
    open_fixture(1, queue_max);
    hold_workers(pool, &gate, 1);
}

void close_fixture(void) {
    gate_open(&gate);
    assert_int_equal(thrmgr_scheduler_destroy(scheduler), 0);
    thrmgr_destroy(pool);
    scheduler = NULL;
    pool = NULL;
}

static void probe_work(void *arg) {
    probe_t *probe = arg;
    probe->work_turn = counter_add(&works, 1);
    probe->work_thread = current_tid();
    counter_add(&probe->works, 1);
    if (probe->in_work != NULL) probe->in_work(probe->arg);
    probe->saw_cancelled = thrmgr_cancelled();
}

static void probe_done(void *arg, int status) {
    probe_t *probe = arg;
    probe->done_turn = counter_add(&dones, 1);
    probe->done_thread = current_tid();
    probe->status = status;
    counter_add(&probe->dones, 1);
    if (probe->in_done != NULL) probe->in_done(probe->arg);
}

int try_request(probe_t *probe, int timeout_ms) {
    const thrmgr_request_t made = {probe_work, probe_done, probe, probe->name, probe->priority, 0};
    return thrmgr_scheduler_request(scheduler, &made, timeout_ms, &probe->id);
}

void request(void *probe) { EXPECT_EQ(try_request(probe, THRMGR_FOREVER), 0); }

void run_scheduler(void) { EXPECT_EQ(thrmgr_scheduler_run(scheduler), 0); }

bool is_readable(int fd) { return poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) == 1; }

int dones_so_far(void) { return counter_get(&dones); }

static int make_request(const call_t *call) { return try_request(call->arg, THRMGR_FOREVER); }

call_t call_request(probe_t *probe) { return (call_t){.make = make_request, .arg = probe}; }

static int make_run(const call_t *call) { return thrmgr_scheduler_run(call->arg); }

call_t call_run(void) { return (call_t){.make = make_run, .arg = scheduler}; }

static int make_destroy(const call_t *call) {
    const int result = thrmgr_scheduler_destroy(call->arg);
    if (result == 0) scheduler = NULL;
    return result;
}

call_t call_destroy_scheduler(void) { return (call_t){.make = make_destroy, .arg = scheduler}; }

void make_nested_call(void *arg) {
    nested_call_t *nested = arg;
    nested->result = nested->call.make(&nested->call);
}

static probe_t relay[RELAY_LENGTH], cancelled;

void start_relay(void) {
    open_stuck_fixture(8);
    for (int i = 0; i < RELAY_LENGTH; i++)
        relay[i] =
            (probe_t){.in_done = i + 1 < RELAY_LENGTH ? request : NULL, .arg = relay + i + 1};
    cancelled = (probe_t){0};
    request(&cancelled);
    assert_int_equal(thrmgr_scheduler_cancel(scheduler, cancelled.id), 0);
    request(&relay[0]);
    gate_open(&gate);
}

bool relay_has_ended(void) { return dones_so_far() == RELAY_LENGTH + 1; }

void check_relay(void) {
    assert_probe(&cancelled, 0, ECANCELED);
    for (int i = 0; i < RELAY_LENGTH; i++) {
        assert_probe(&relay[i], 1, 0);
        assert_int_equal(relay[i].done_thread, current_tid());
        assert_int_not_equal(relay[i].work_thread, current_tid());
    }
    assert_false(is_readable(thrmgr_scheduler_fd(scheduler)));
    close_fixture();
}
