/* The text of thrmgr_printstats, and the calls with which jobs describe themselves in it. */
#include <locale.h>
#include <regex.h>
#include <sched.h>

#include "support/support.h"

struct cl_engine {
    size_t used, total; /* a total of 0 makes the hook fail */
    gate_t *gate;       /* where the hook waits; may be NULL */
};

static char text[1 << 16];
static size_t text_length;
static int writes;

static int keep_text(void *context, int fd, const char *bytes, size_t length) {
    EXPECT(context == text && fd == 42 && length < sizeof text);
    text_length = length < sizeof text ? length : 0;
    memcpy(text, bytes, text_length);
    text[text_length] = '\0';
    writes++;
    return 0;
}

static int engine_memory(void *context, const struct cl_engine *engine, size_t *used,
                         size_t *total) {
    EXPECT(context == text);
    if (engine->gate != NULL) gate_pass(engine->gate);
    *used = engine->used;
    *total = engine->total;
    return engine->total == 0 ? -1 : 0;
}

static const char *report_ending_in(char term) {
    const thrmgr_hooks_t hooks = {
        .size = sizeof hooks, .context = text, .write = keep_text, .engine_memory = engine_memory};
    EXPECT_EQ(thrmgr_set_hooks(&hooks), 0);
    writes = 0;
    EXPECT_EQ(thrmgr_printstats(42, term), 0);
    EXPECT_EQ(writes, 1);
    return text;
}

static const char *report(void) { return report_ending_in('\n'); }

/* In `pattern`, an extended regular expression, ^ and $ stand for the ends of the whole text. */
static void assert_matches(const char *actual, const char *pattern) {
    regex_t regex;
    assert_int_equal(regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB), 0);
    const int result = regexec(&regex, actual, 0, NULL, 0);
    regfree(&regex);
    if (result != 0) fail_msg("this report:\n%s\ndoes not match:\n%s", actual, pattern);
}

#define SECONDS "[0-9]+\\.[0-9]{6}"
#define WAITS " min_wait: " SECONDS " max_wait: " SECONDS " avg_wait: " SECONDS
#define MEMSTATS "MEMSTATS: heap N/A mmap N/A used N/A free N/A releasable N/A "
#define NO_ENGINES MEMSTATS "pools 0 pools_used 0\\.000M pools_total 0\\.000M\n"
#define REST_OF_BLOCK "THREADS: [^\n]*\nQUEUE: [^\n]*\n\n"

static double number_after(const char *within, const char *label) {
    const char *place = strstr(within, label);
    EXPECT(place != NULL);
    return place == NULL ? -1 : strtod(place + strlen(label), NULL);
}

static int make_set_task(const call_t *call) {
    thrmgr_setactivetask(call->arg, call->job.name);
    return 0;
}

static void set_task(actor_t *job, const char *filename, const char *command) {
    actor_do(job, (call_t){.make = make_set_task, .arg = (void *)filename, .job.name = command});
}

static void set_engine(void *engine) { thrmgr_setactiveengine(engine); }

static thrmgr_job_t named(const char *name, thrmgr_job_t job) {
    job.name = name;
    return job;
}

TEST(a_report_without_pools_ends_in_the_callers_terminator) {
    assert_matches(report(), "^POOLS: 0\n\n" NO_ENGINES "END\n$");
    assert_matches(report_ending_in('\0'), "\nEND$");
    assert_int_equal(text_length, strlen(text) + 1);
}

TEST(a_report_has_one_line_for_each_worker) {
    threadpool_t *pool = thrmgr_new(5, 30, 8, do_nothing);
    actor_t jobs[4] = {0};
    for (int i = 0; i < 4; i++) {
        submit(pool, named(i == 1 ? "STATS" : NULL, actor_job(&jobs[i])));
        actor_wait_started(&jobs[i]);
    }
    set_task(&jobs[0], "/srv/mail/f01", "MULTISCANFILE");
    set_task(&jobs[3], "/gone", "GONE");
    actor_finish(&jobs[3]);
    WAIT_UNTIL(stats_of(pool).threads_idle == 1);
    assert_matches(report(),
                   "^POOLS: 1\n\nSTATE: VALID PRIMARY\n"
                   "THREADS: live 4  idle 1 max 5 idle-timeout 30\n"
                   "QUEUE: 0 items\n(\t[^\n]*\n){4}\n" NO_ENGINES "END\n$");
    assert_matches(text, "\n\tMULTISCANFILE " SECONDS " /srv/mail/f01\n");
    assert_matches(text, "\n\tSTATS " SECONDS " \n");
    assert_matches(text, "\n\tN/A " SECONDS " \n");
    assert_matches(text, "\n\tIDLE " SECONDS " \n");
    for (int i = 0; i < 3; i++) actor_finish(&jobs[i]);
    thrmgr_destroy(pool);
}

TEST(pools_come_newest_first_and_the_oldest_with_a_handler_is_primary) {
    threadpool_t *pools[] = {pool_new(1, 1), thrmgr_new(2, 30, 1, do_nothing),
                             thrmgr_new(3, 30, 1, do_nothing), pool_new(4, 1)};
    assert_int_equal(thrmgr_close(pools[3], THRMGR_FINISH), 0);
    assert_matches(report(), "^POOLS: 4\n\nSTATE: EXIT ?\n" REST_OF_BLOCK
                             "STATE: VALID ?\n" REST_OF_BLOCK "STATE: VALID PRIMARY\n" REST_OF_BLOCK
                             "STATE: VALID ?\n" REST_OF_BLOCK "MEMSTATS");
    assert_matches(text, " max 4 .* max 3 .* max 2 .* max 1 ");
    thrmgr_destroy(pools[1]);
    thrmgr_destroy(pools[2]);
    assert_matches(report(), "^POOLS: 2\n\nSTATE: EXIT ?\n" REST_OF_BLOCK "STATE: VALID PRIMARY\n");
    thrmgr_destroy(pools[0]);
    assert_matches(report(), "^POOLS: 1\n\nSTATE: EXIT PRIMARY\n");
    thrmgr_destroy(pools[3]);
}

TEST(the_waits_appear_once_for_each_lane_that_holds_jobs_bulk_first) {
    threadpool_t *pool = pool_new(1, 8);
    gate_t gate = {0};
    const thrmgr_job_t job = job_of(do_nothing, NULL);
    const double start = now_ms();
    hold_workers(pool, &gate, 1);
    submit(pool, in_bulk(job));
    assert_matches(report(), "\nQUEUE: 1 items" WAITS "\n");
    WAIT_UNTIL(number_after(report(), "max_wait: ") > 0.03);
    submit(pool, in_bulk(job));
    submit(pool, job);
    assert_matches(report(), "\nQUEUE: 3 items" WAITS WAITS "\n");
    const double longest = number_after(text, "max_wait: ");
    assert_true(number_after(text, "min_wait: ") < number_after(text, "avg_wait: "));
    assert_true(number_after(text, "avg_wait: ") < longest);
    assert_true(number_after(strstr(text, "avg_wait: "), "max_wait: ") < longest);
    assert_true(longest * 1000 < now_ms() - start + 1000); /* in seconds, and not since boot */
    gate_open(&gate);
    thrmgr_destroy(pool);
}

/* A pool of one worker, whose job makes calls for the test. */
typedef struct solo {
    threadpool_t *pool;
    actor_t job;
} solo_t;

static void solo_start(solo_t *solo) {
    *solo = (solo_t){.pool = pool_new(1, 1)};
    actor_start_job(&solo->job, solo->pool, NULL);
}

static void solo_end(solo_t *solo) {
    actor_finish(&solo->job);
    thrmgr_destroy(solo->pool);
}

TEST(a_null_command_keeps_the_command_and_its_start_time) {
    char command[] = "SCAN";
    char filename[] = "/first";
    solo_t solo;
    solo_start(&solo);
    set_task(&solo.job, filename, command);
    command[0] = filename[0] = '?';
    assert_matches(report(), "\tSCAN " SECONDS " /first\n");
    WAIT_UNTIL(number_after(report(), "\tSCAN ") > 0.02);
    set_task(&solo.job, "/second", NULL);
    assert_matches(report(), "\tSCAN " SECONDS " /second\n");
    assert_true(number_after(text, "\tSCAN ") > 0.02);
    set_task(&solo.job, NULL, NULL);
    assert_matches(report(), "\tSCAN " SECONDS " \n");
    solo_end(&solo);
}

TEST(names_cannot_forge_lines_or_formats) {
    threadpool_t *pool = pool_new(1, 1);
    actor_t job = {0};
    submit(pool, named("a\nEND\nb", actor_job(&job)));
    actor_wait_started(&job);
    assert_matches(report(), "items\n\ta[[:graph:]]+END[[:graph:]]+b " SECONDS " \n\nMEMSTATS");
    set_task(&job, "a\nEND\nb\r\t\033\177%s%n \xc3\xa9", "c\nEND\nd");
    assert_matches(report(), "items\n\tc[[:graph:]]+END[[:graph:]]+d " SECONDS
                             " a[[:graph:]]+END[[:graph:]]+%s%n \xc3\xa9\n\nMEMSTATS");
    actor_finish(&job);
    thrmgr_destroy(pool);
}

TEST(no_line_passes_1000_bytes) {
    static const char fillers[] = {'x', '\n', '\1', '\\', '\xff'};
    static char name[5000];
    solo_t solo;
    solo_start(&solo);
    for (int i = 0; i < COUNT_OF(fillers); i++) {
        int lines = 0;
        memset(name, fillers[i], sizeof name - 1);
        set_task(&solo.job, name, name);
        for (const char *line = report(); *line != '\0'; line += strcspn(line, "\n") + 1) {
            assert_in_range(strcspn(line, "\n") + 1, 1, 1000);
            lines++;
        }
        assert_int_equal(lines, 9);
    }
    solo_end(&solo);
}

TEST(the_setters_do_nothing_off_a_worker) {
    struct cl_engine engine = {.used = 1 << 20, .total = 1 << 20};
    solo_t solo;
    solo_start(&solo);
    thrmgr_setactivetask("/file", "OUTSIDER");
    thrmgr_setactiveengine(&engine);
    assert_matches(report(), "items\n\tN/A " SECONDS " \n\n" NO_ENGINES);
    solo_end(&solo);
}

TEST(a_nested_job_restores_the_outer_jobs_values_and_the_next_job_starts_clean) {
    struct cl_engine outer_engine = {.used = 1 << 20, .total = 1 << 20};
    struct cl_engine inner_engine = {.used = 2 << 20, .total = 2 << 20};
    actor_t inner = {0};
    actor_t next = {0};
    solo_t solo;
    solo_start(&solo);
    set_task(&solo.job, "/outer", "OUTER");
    actor_do(&solo.job, call_function(set_engine, &outer_engine));
    actor_begin(&solo.job, call_submit(solo.pool, actor_job(&inner), THRMGR_FOREVER));
    set_task(&inner, "/inner", "INNER");
    actor_do(&inner, call_function(set_engine, &inner_engine));
    assert_matches(report(), "items\n\tINNER " SECONDS " /inner\n\n");
    actor_finish(&inner);
    actor_result(&solo.job);
    assert_matches(report(),
                   "items\n\tOUTER " SECONDS " /outer\n\n" MEMSTATS "pools 1 pools_used 1\\.000M");
    actor_finish(&solo.job);
    actor_start_job(&next, solo.pool, NULL);
    assert_matches(report(), "items\n\tN/A " SECONDS " \n\n" NO_ENGINES);
    actor_finish(&next);
    thrmgr_destroy(solo.pool);
}

TEST(jobs_that_were_queued_together_each_start_clean) {
    static const struct {
        const char *name, *expected;
        bool sets_task;
    } cases[] = {{"A", "A", true},     {"B", "B", false},    {NULL, "N/A", true},
                 {NULL, "N/A", false}, {NULL, "N/A", false}, {"C", "C", false}};
    threadpool_t *pool = pool_new(1, 8);
    gate_t gate = {0};
    actor_t jobs[COUNT_OF(cases)] = {0};
    hold_workers(pool, &gate, 1);
    for (int i = 0; i < COUNT_OF(cases); i++)
        submit(pool, named(cases[i].name, actor_job(&jobs[i])));
    gate_open(&gate);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char pattern[64];
        (void)snprintf(pattern, sizeof pattern, "\n\t%s " SECONDS " \n\n", cases[i].expected);
        actor_wait_started(&jobs[i]);
        assert_matches(report(), "THREADS: live 1  idle 0 ");
        assert_matches(report(), pattern);
        if (cases[i].sets_task) set_task(&jobs[i], "/file", "SCAN");
        actor_finish(&jobs[i]);
    }
    thrmgr_destroy(pool);
}

TEST(memstats_sums_each_active_engine_once_across_pools) {
    struct cl_engine engines[] = {{.used = 1 << 19, .total = 1 << 20},
                                  {.used = 5 << 18, .total = 3 << 20},
                                  {.used = 7 << 20}};
    solo_t solos[4];
    for (int i = 0; i < COUNT_OF(solos); i++) {
        solo_start(&solos[i]);
        actor_do(&solos[i].job, call_function(set_engine, &engines[i % 3]));
    }
    assert_matches(report(), MEMSTATS "pools 2 pools_used 1\\.750M pools_total 4\\.000M\n");
    actor_do(&solos[1].job, call_function(set_engine, NULL));
    assert_matches(report(), MEMSTATS "pools 1 pools_used 0\\.500M pools_total 1\\.000M\n");
    for (int i = 0; i < COUNT_OF(solos); i++) solo_end(&solos[i]);
}

static void make_report(void *arg) {
    (void)arg;
    report();
}

TEST(changing_the_engine_or_ending_the_job_waits_for_the_memory_hook) {
    for (int ends = 0; ends < 2; ends++) {
        gate_t gate = {0};
        struct cl_engine engine = {.total = 1, .gate = &gate};
        threadpool_t *pool = pool_new(2, 4);
        jobgroup_t *group = thrmgr_group_new();
        counter_t ran = {0};
        actor_t job = {0};
        actor_t reporter = {0};
        actor_start_job(&job, pool, group);
        actor_do(&job, call_function(set_engine, &engine));
        actor_start_thread(&reporter);
        actor_begin(&reporter, call_function(make_report, NULL));
        counter_wait(&gate.arrived, 1);
        if (ends) actor_finish(&job);
        if (!ends) actor_begin(&job, call_function(set_engine, NULL));
        submit(pool, job_of(counter_job, &ran)); /* the pool itself is not held up */
        counter_wait(&ran, 1);
        assert_int_equal(thrmgr_group_wait(group, SHORT_MS), ETIMEDOUT);
        assert_int_equal(thrmgr_drain(pool, 0), EAGAIN);
        assert_int_equal(actor_has_answered(&job), ends);
        gate_open(&gate);
        if (!ends) actor_finish(&job);
        actor_finish(&reporter);
        thrmgr_group_release(group);
        thrmgr_destroy(pool);
    }
}

TEST(the_memory_hook_keeps_a_job_from_ending_though_the_next_is_queued) {
    gate_t start = {0};
    gate_t hook = {0};
    struct cl_engine engine = {.total = 1, .gate = &hook};
    threadpool_t *pool = pool_new(1, 4);
    actor_t job = {0};
    actor_t next = {0};
    actor_t reporter = {0};
    hold_workers(pool, &start, 1);
    submit(pool, actor_job(&job));
    submit(pool, actor_job(&next));
    gate_open(&start);
    actor_do(&job, call_function(set_engine, &engine));
    actor_start_thread(&reporter);
    actor_begin(&reporter, call_function(make_report, NULL));
    counter_wait(&hook.arrived, 1);
    actor_finish(&job);
    WAIT_UNTIL(thread_is_waiting(job.tid) || actor_has_started(&next));
    assert_int_equal(stats_of(pool).completed, 1);
    gate_open(&hook);
    actor_finish(&reporter);
    actor_finish(&next);
    thrmgr_destroy(pool);
}

/* Frees its own name, and each string and engine the moment the library is done with it. */
static void scan_and_free(void *name) {
    struct cl_engine *engine = calloc(1, sizeof *engine);
    char *filename = strdup("/some/file");
    free(name);
    sched_yield();
    thrmgr_setactivetask(filename, filename + 6);
    free(filename);
    thrmgr_setactiveengine(engine);
    sched_yield();
    thrmgr_setactiveengine(NULL);
    free(engine);
}

static void submit_scans(void *pool) {
    for (int i = 0; i < 1000; i++) {
        char *name = strdup("job");
        submit(pool, named(name, job_of(scan_and_free, name)));
    }
}

TEST(reports_are_whole_while_jobs_free_their_names_and_engines) {
    threadpool_t *pool = thrmgr_new(3, 0, 8, do_nothing);
    actor_t producer = {0};
    actor_start_thread(&producer);
    actor_begin(&producer, call_function(submit_scans, pool));
    while (!actor_has_answered(&producer)) {
        assert_matches(
            report(),
            "QUEUE: [^\n]*\n(\t((IDLE|job|file) [0-9.]+ |file [0-9.]+ /some/file)\n)*\nMEM");
    }
    actor_finish(&producer);
    thrmgr_destroy(pool);
}

TEST(names_are_cut_at_the_stated_lengths) {
    char name[2 * THRMGR_FILENAME_LIMIT] = "";
    solo_t solo;
    memset(name, 'x', sizeof name - 1);
    solo_start(&solo);
    set_task(&solo.job, name, name);
    const char *command = strchr(report(), '\t') + 1;
    assert_int_equal(strspn(command, "x"), THRMGR_COMMAND_LIMIT);
    assert_int_equal(strspn(strstr(command, " x") + 1, "x"), THRMGR_FILENAME_LIMIT);
    solo_end(&solo);
}

TEST(a_name_is_one_word_and_never_that_of_an_idle_worker) {
    static const char *const cases[][2] = {{"resize image", "resize_image"},
                                           {"shard 7000", "shard_7000"},
                                           {" 1 ", "_1_"},
                                           {" ", "_"},
                                           {"", "N/A"},
                                           {"42", "42"},
                                           {"END", "END"},
                                           {"IDLE", "IDLE_"},
                                           {"IDLE 9", "IDLE_9"}};
    solo_t solo;
    solo_start(&solo);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char pattern[64];
        (void)snprintf(pattern, sizeof pattern, "\n\t%s " SECONDS " /a file\n", cases[i][1]);
        set_task(&solo.job, "/a file", cases[i][0]);
        assert_matches(report(), pattern);
    }
    solo_end(&solo);
}

TEST(a_long_file_name_keeps_its_end_and_no_cut_splits_a_character) {
    /* Each character, and a pattern for how the report shows it. */
    static const char *const cases[][2] = {{"x", "x"}, {"é", "é"},        {"€", "€"},
                                           {"😀", "😀"}, {"\n", "\\\\x0a"}, {"\x80", "\\\\x80"}};
    static char name[5000];
    solo_t solo;
    solo_start(&solo);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        for (int shift = 0; shift < 4; shift++) {
            const char *padding = &"---"[shift];
            char pattern[128];
            char *end = stpcpy(name, padding);
            for (int count = 0; count < 1000; count++) end = stpcpy(end, cases[i][0]);
            stpcpy(stpcpy(end, padding), "/end");
            set_task(&solo.job, name, name);
            (void)snprintf(pattern, sizeof pattern,
                           "\n\t%s(%s){30,} " SECONDS " (%s){180,}%s/end\n", padding, cases[i][1],
                           cases[i][1], padding);
            assert_matches(report(), pattern);
        }
    }
    solo_end(&solo);
}

TEST(numbers_ignore_the_locale) {
    threadpool_t *pool = thrmgr_new(1, 1000, 8, do_nothing);
    gate_t gate = {0};
    hold_workers(pool, &gate, 1);
    submit(pool, job_of(do_nothing, NULL));
    assert_int_equal(setenv("LOCPATH", LOCALES, 1), 0);
    assert_non_null(setlocale(LC_NUMERIC, "comma"));
    assert_string_equal(localeconv()->decimal_point, ",");
    assert_matches(report(),
                   "timeout 1000\nQUEUE: 1 items" WAITS "\n\tN/A " SECONDS " \n\n" NO_ENGINES);
    assert_non_null(setlocale(LC_NUMERIC, "C"));
    gate_open(&gate);
    thrmgr_destroy(pool);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
