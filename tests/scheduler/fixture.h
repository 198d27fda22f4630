/* One pool and one scheduler for the current test, and requests that record what happens to them.
 */
#ifndef TESTS_SCHEDULER_FIXTURE_H
#define TESTS_SCHEDULER_FIXTURE_H

#include "support/support.h"

extern threadpool_t *pool;
extern thrmgr_scheduler_t *scheduler;
extern gate_t gate; /* holds the worker of open_stuck_fixture */

void open_fixture(int max_threads, int queue_max);
void open_stuck_fixture(int queue_max);
/* Opens the gate and destroys both. A test that has destroyed one sets it to NULL. */
void close_fixture(void);

typedef struct probe {
    int priority;
    const char *name;
    thrmgr_fn in_work, in_done; /* called with `arg`, if set */
    void *arg;

    uint64_t id;
    counter_t works, dones;
    int work_turn, done_turn; /* 1 for the fixture's first work or done, and so on */
    int status;
    bool saw_cancelled; /* after in_work */
    pid_t work_thread, done_thread;
} probe_t;

int try_request(probe_t *probe, int timeout_ms);
void request(void *probe); /* must be accepted; also a callback */
void run_scheduler(void);  /* must return 0 */
bool is_readable(int fd);
int dones_so_far(void);

#define assert_probe(probe, work_count, done_status)                \
    do {                                                            \
        assert_int_equal(counter_get(&(probe)->works), work_count); \
        assert_int_equal(counter_get(&(probe)->dones), 1);          \
        assert_int_equal((probe)->status, done_status);             \
    } while (0)

call_t call_request(probe_t *probe);
call_t call_run(void);
call_t call_destroy_scheduler(void); /* sets `scheduler` to NULL if it succeeds */

/* Makes a call from a callback: `arg` is the nested_call_t. */
typedef struct nested_call {
    call_t call;
    int result;
} nested_call_t;
void make_nested_call(void *arg);

/* For event loops: requests that each make the next from done, and one that is cancelled. */
enum { RELAY_LENGTH = 200 };
void start_relay(void);
bool relay_has_ended(void);
void check_relay(void);

#endif
