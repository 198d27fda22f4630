#include "faults/faults.h"

static void scan(void *group) {
    thrmgr_setactivetask("a file whose name is too long to fit inside a string", "SCAN");
    thrmgr_group_finished(group, EXIT_OK);
}

static void run_a_session(int idle_timeout) {
    threadpool_t *pool = thrmgr_new(3, idle_timeout, 6, scan);
    if (!WORKED_ERRNO(pool != NULL)) return;
    jobgroup_t *group = thrmgr_group_new();
    if (WORKED_ERRNO(group != NULL)) {
        unsigned accepted = 0;
        for (int i = 0; i < 12; i++) {
            accepted += WORKED_ERRNO(thrmgr_group_dispatch(pool, group, group, i % 2));
            if (i % 4 == 0) thrmgr_wait_for_threads(pool);
        }
        unsigned ok;
        unsigned error;
        unsigned total;
        thrmgr_group_waitforall(group, &ok, &error, &total);
        EXPECT(ok == accepted && error == 0 && total == accepted);
    }
    WORKED_ERRNO(thrmgr_dispatch(pool, NULL));
    thrmgr_destroy(pool);
}

SCENARIO(a_classic_session_is_scanned) { run_a_session(30); }

SCENARIO(a_classic_session_is_scanned_by_workers_that_never_idle) { run_a_session(0); }
