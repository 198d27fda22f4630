#include "faults/faults.h"

static void scan_at_gate(void *gate) {
    thrmgr_setactivetask("a file whose name is too long to fit inside a string", "SCAN");
    thrmgr_setactiveengine(gate);
    gate_pass(gate);
}

static void count_pool(void *count, const char *name, const thrmgr_stats_t *stats) {
    *(int *)count += name[0] != '\0' && stats->running == 1;
}

static void expect_whole_report(const char *text) {
    EXPECT(strstr(text, "POOLS: 1\n") == text && strstr(text, "inside a string\n") != NULL);
    EXPECT(strstr(text, " pools 1 ") != NULL && strstr(text, "\nEND\n") != NULL);
}

static void read_statistics(void) {
    int pools = 0;
    const bool visited = WORKED(thrmgr_foreach_stats(count_pool, &pools));
    EXPECT_EQ(pools, visited);

    char report[2048] = "";
    const bool printed = WORKED_ERRNO(thrmgr_printstats(spare_pipe[1], '\n') == 0);
    EXPECT_EQ(read(spare_pipe[0], report, sizeof report - 1) > 0, printed);
    if (printed) expect_whole_report(report);

    char *text;
    if (WORKED(thrmgr_format_stats(THRMGR_FORMAT_CLAMD, &text))) expect_whole_report(text);
    free(text);
    if (WORKED(thrmgr_format_stats(THRMGR_FORMAT_PROMETHEUS, &text))) {
        EXPECT(strstr(text, "inside a string\"") != NULL && text[strlen(text) - 1] == '\n');
    }
    free(text);
}

SCENARIO(statistics_are_whole_or_refused) {
    threadpool_t *pool = try_pool(1, 8);
    gate_t gate = {0};
    if (pool != NULL && WORKED(thrmgr_run(pool, scan_at_gate, &gate))) {
        counter_wait(&gate.arrived, 1);
        read_statistics();
    }
    gate_open(&gate);
    thrmgr_destroy(pool);
}

static void note_overdue(void *reports, const char *name, const char *file, uint64_t age_ms) {
    (void)name;
    (void)file;
    counter_add(reports, age_ms >= 1);
}

SCENARIO(a_watchdog_reports_a_stuck_job) {
    threadpool_t *pool = try_pool(1, 8);
    gate_t gate = {0};
    counter_t reports = {0};
    if (pool != NULL && WORKED(thrmgr_set_watchdog(pool, 1, note_overdue, &reports)) &&
        try_to_hold_a_worker(pool, &gate)) {
        await_background(&reports, 1);
    }
    gate_open(&gate);
    thrmgr_destroy(pool);
}
