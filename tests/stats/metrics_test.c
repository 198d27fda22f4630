/* thrmgr_format_stats. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/support.h"

/* Inlined, it draws a false dangling-pointer warning from GCC 12. */
__attribute__((noinline)) static char *format(thrmgr_format_t which) {
    char *text = NULL;
    assert_int_equal(thrmgr_format_stats(which, &text), 0);
    return text;
}

/* The value of the first sample of that metric whose line contains `label`. */
static double sample(const char *metric, const char *label) {
    char *text = format(THRMGR_FORMAT_PROMETHEUS);
    double value = -1;
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line && value < 0;
         line = strtok_r(NULL, "\n", &rest)) {
        const size_t length = strlen(metric);
        if (strncmp(line, metric, length) == 0 && line[length] == '{' && strstr(line, label)) {
            value = strtod(strrchr(line, ' '), NULL);
        }
    }
    free(text);
    return value;
}

#define assert_sample(metric, label, expected) \
    assert_int_equal((long)sample(metric, label), expected)

TEST(gauges_and_counters_describe_a_stuck_pool) {
    threadpool_t *pool = pool_new(1, 6);
    gate_t gate = {0};
    hold_workers(pool, &gate, 1);
    submit_times(pool, job_of(do_nothing, NULL), 3);
    submit_times(pool, in_bulk(job_of(do_nothing, NULL)), 2);
    assert_int_equal(try_submit(pool, job_of(do_nothing, NULL)), EAGAIN);
    assert_sample("thrmgr_jobs_queued", "lane=\"single\"", 3);
    assert_sample("thrmgr_jobs_queued", "lane=\"bulk\"", 2);
    assert_sample("thrmgr_jobs_running", "", 1);
    assert_sample("thrmgr_jobs_accepted_total", "", 6);
    assert_sample("thrmgr_jobs_refused_total", "", 1);
    assert_sample("thrmgr_threads_idle", "", 0);
    gate_open(&gate);
    thrmgr_destroy(pool);
}

TEST(histograms_count_every_job_even_after_its_worker_is_reaped) {
    enum { HELD_MS = 50, QUEUED = 100 };
    threadpool_t *pool = pool_from((thrmgr_config_t){.max_threads = 1, .idle_timeout_ms = 1});
    gate_t gate = {0};
    hold_workers(pool, &gate, 1);
    submit_times(pool, job_of(do_nothing, NULL), QUEUED);
    assert_int_equal(thrmgr_drain(pool, HELD_MS), ETIMEDOUT);
    gate_open(&gate);
    drain(pool);
    WAIT_UNTIL(stats_of(pool).threads_live == 0);
    assert_sample("thrmgr_queue_wait_seconds_count", "", QUEUED + 1);
    assert_sample("thrmgr_run_time_seconds_bucket", "le=\"+Inf\"", QUEUED + 1);
    assert_true(sample("thrmgr_queue_wait_seconds_bucket", "le=\"0.01\"") <= 1);
    assert_true(sample("thrmgr_queue_wait_seconds_sum", "") >= QUEUED * 0.025);
    assert_true(sample("thrmgr_run_time_seconds_bucket", "le=\"0.01\"") <= QUEUED);
    assert_true(sample("thrmgr_run_time_seconds_sum", "") >= 0.025);
    thrmgr_destroy(pool);
}

static const char ODD_NAME[] = "a\"b\\c\nEND\n\xff\xc3\xa9";

TEST(an_odd_name_stays_one_label) {
    threadpool_t *pool = pool_from((thrmgr_config_t){.name = ODD_NAME, .max_threads = 3});
    assert_sample("thrmgr_threads_max",
                  "{pool=\"a\\\"b\\\\c\\\\x0aEND\\\\x0a\\\\xff\xc3\xa9\",id=\"", 3);
    thrmgr_destroy(pool);
}

TEST(promtool_accepts_odd_and_equal_names) {
    const char *promtool = getenv("PROMTOOL"); /* NOLINT(concurrency-mt-unsafe): one thread */
    if (!promtool) skip_because("PROMTOOL is not set; `make check-promtool` sets it");
    const char *names[] = {ODD_NAME, ODD_NAME, NULL, "", "}{,=#"};
    threadpool_t *pools[COUNT_OF(names)];
    for (int i = 0; i < COUNT_OF(names); ++i) {
        pools[i] = pool_from((thrmgr_config_t){.name = names[i]});
        submit(pools[i], job_of(do_nothing, NULL));
    }
    char *text = format(THRMGR_FORMAT_PROMETHEUS);
    FILE *checker = popen("\"$PROMTOOL\" check metrics", "w"); /* NOLINT(cert-env33-c) */
    assert_non_null(checker);
    assert_true(fputs(text, checker) >= 0);
    assert_int_equal(pclose(checker), 0);
    free(text);
    for (int i = 0; i < COUNT_OF(names); ++i) thrmgr_destroy(pools[i]);
}

TEST(pools_with_one_name_have_series_of_their_own) {
    threadpool_t *pools[] = {pool_new(1, 1), pool_new(1, 1)};
    char *text = format(THRMGR_FORMAT_PROMETHEUS);
    const char *first = strstr(text, "\nthrmgr_queue_max{");
    assert_non_null(first);
    const char *second = strstr(first + 1, "\nthrmgr_queue_max{");
    assert_non_null(second);
    assert_memory_not_equal(first, second, (size_t)(second - first));
    free(text);
    thrmgr_destroy(pools[0]);
    thrmgr_destroy(pools[1]);
}

TEST(the_clamd_format_is_the_stats_report) {
    threadpool_t *pool = pool_new(4, 8);
    char *text = format(THRMGR_FORMAT_CLAMD);
    assert_string_equal(text,
                        "POOLS: 1\n\nSTATE: VALID PRIMARY\n"
                        "THREADS: live 0  idle 0 max 4 idle-timeout 30\nQUEUE: 0 items\n\n"
                        "MEMSTATS: heap N/A mmap N/A used N/A free N/A releasable N/A "
                        "pools 0 pools_used 0.000M pools_total 0.000M\nEND\n");
    free(text);
    thrmgr_destroy(pool);
}

TEST(bad_arguments_are_refused) {
    char *text = (char *)ODD_NAME;
    assert_int_equal(thrmgr_format_stats((thrmgr_format_t)7, &text), EINVAL);
    assert_null(text);
    assert_int_equal(thrmgr_format_stats(THRMGR_FORMAT_CLAMD, NULL), EINVAL);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
