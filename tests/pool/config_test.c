/* Defaults, limits, struct sizes and bad arguments. */
#include <sched.h>

#include "support/support.h"

#define ENDS_WITH(type, member)                                                       \
    _Static_assert(sizeof(type) == offsetof(type, member) + sizeof((type){0}.member), \
                   "tail padding")
ENDS_WITH(thrmgr_config_t, context);
ENDS_WITH(thrmgr_hooks_t, engine_memory);
ENDS_WITH(thrmgr_stats_t, threads_reaped);

static thrmgr_stats_t stats_of_new_pool(const thrmgr_config_t *config) {
    threadpool_t *pool = NULL;
    EXPECT_EQ(thrmgr_create(config, &pool), 0);
    const thrmgr_stats_t stats = stats_of(pool);
    thrmgr_destroy(pool);
    return stats;
}

TEST(the_version_is_that_of_the_headers) { assert_string_equal(thrmgr_version(), THRMGR_VERSION); }

TEST(no_config_and_an_empty_one_give_the_defaults) {
    const thrmgr_config_t empty = THRMGR_CONFIG_INIT;
    const thrmgr_config_t size_alone = {.size = sizeof empty};
    cpu_set_t cpus;
    assert_memory_equal(&empty, &size_alone, sizeof empty);
    assert_int_equal(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    for (int i = 0; i < 2; i++) {
        const thrmgr_stats_t stats = stats_of_new_pool(i ? &empty : NULL);
        assert_in_range(stats.max_threads, 1, CPU_COUNT(&cpus));
        assert_int_equal(stats.queue_max, stats.max_threads < 512 ? 1024 : 2 * stats.max_threads);
        assert_int_equal(stats.threads_live, 0);
    }
}

static void expect_one_thread_when_pinned(void *arg) {
    pin_to_one_cpu();
    assert_int_equal(stats_of_new_pool(arg).max_threads, 1);
}

TEST(the_default_thread_limit_follows_the_affinity) {
    assert_int_equal(run_in_child(expect_one_thread_when_pinned, NULL), 0);
}

TEST(the_default_bound_is_twice_a_large_thread_limit) {
    static const int cases[][2] = {{512, 1024}, {513, 1026}, {32768, 65536}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const thrmgr_config_t config = {.size = sizeof config, .max_threads = cases[i][0]};
        assert_int_equal(stats_of_new_pool(&config).queue_max, cases[i][1]);
    }
}

TEST(a_pool_at_the_limits_works) {
    threadpool_t *pool = pool_from((thrmgr_config_t){
        .name = "", .max_threads = 32768, .queue_max = 1 << 24, .idle_timeout_ms = INT32_MAX});
    tally_t tally = {0};
    submit(pool, tally_job(&tally));
    submit(pool, in_bulk(tally_job(&tally)));
    thrmgr_destroy(pool);
    assert_tally(&tally, 2, 0);
}

static void assert_refused(const thrmgr_config_t *config, const char *field) {
    threadpool_t *pool = NULL;
    capture_logs(THRMGR_LOG_DEBUG);
    assert_int_equal(thrmgr_create(config, &pool), EINVAL);
    assert_true(captured(field));
    assert_null(pool);
    assert_int_equal(pool_count(), 0);
}

TEST(a_bad_config_is_refused_and_the_log_names_the_field) {
    static const struct {
        const char *field;
        thrmgr_config_t config;
    } cases[] = {
        {"max_threads", {.max_threads = -1}},
        {"max_threads", {.max_threads = 32769}},
        {"max_threads", {.max_threads = INT32_MAX}},
        {"min_threads", {.min_threads = -1}},
        {"min_threads", {.min_threads = 32769}},
        {"min_threads", {.min_threads = 3, .max_threads = 2}},
        {"queue_max", {.queue_max = -1}},
        {"queue_max", {.queue_max = (1 << 24) + 1}},
        {"idle_timeout_ms", {.idle_timeout_ms = -2}},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        thrmgr_config_t config = cases[i].config;
        config.size = sizeof config;
        assert_refused(&config, cases[i].field);
    }
    assert_refused(&(thrmgr_config_t){.max_threads = 1}, "size");
    assert_refused(&(thrmgr_config_t){.size = 1}, "size");
}

TEST(an_odd_stack_size_either_works_or_is_refused) {
    static const size_t sizes[] = {1, 300001, SIZE_MAX};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        const thrmgr_config_t config = {
            .size = sizeof config, .min_threads = 1, .stack_size = sizes[i]};
        threadpool_t *pool = NULL;
        tally_t tally = {0};
        const int answer = thrmgr_create(&config, &pool);
        if (sizes[i] == SIZE_MAX) assert_int_not_equal(answer, 0);
        if (answer == EINVAL || (answer == ENOMEM && sizes[i] == SIZE_MAX)) continue;
        assert_int_equal(answer, 0);
        submit(pool, tally_job(&tally));
        thrmgr_destroy(pool);
        assert_tally(&tally, 1, 0);
    }
}

TEST(a_config_from_a_later_header_is_accepted_if_its_new_fields_are_zero) {
    struct {
        thrmgr_config_t known;
        char unknown[24];
    } later = {.known = {.size = sizeof later, .max_threads = 7}};
    assert_int_equal(stats_of_new_pool(&later.known).max_threads, 7);
    later.unknown[sizeof later.unknown - 1] = 1;
    assert_refused(&later.known, "");
}

TEST(a_bad_job_is_refused_and_the_log_names_the_field) {
    static const char *const fields[] = {"run", "flags", "lane", "lane"};
    threadpool_t *pool = pool_new(1, 4);
    jobgroup_t *group = thrmgr_group_new();
    tally_t tally = {0};
    const thrmgr_job_t good = in_group(group, tally_job(&tally));
    thrmgr_job_t jobs[] = {good, good, good, good};
    jobs[0].run = NULL;
    jobs[1].flags = 1U << 31;
    jobs[2].lane = (thrmgr_lane_t)2;
    jobs[3].lane = (thrmgr_lane_t)-1;
    for (int i = 0; i < COUNT_OF(jobs); i++) {
        size_t accepted = 1;
        capture_logs(THRMGR_LOG_DEBUG);
        assert_int_equal(try_submit(pool, jobs[i]), EINVAL);
        assert_true(captured(fields[i]));
        assert_int_equal(thrmgr_submit_batch(pool, &jobs[i], 1, 0, &accepted), EINVAL);
        assert_int_equal(accepted, 0);
    }
    assert_int_equal(thrmgr_group_wait(group, 0), 0);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
    assert_tally(&tally, 0, 0);
}

#define assert_invalid(call)            \
    do {                                \
        capture_logs(THRMGR_LOG_DEBUG); \
        assert_int_equal(call, EINVAL); \
        assert_true(captured(""));      \
    } while (0)

TEST(every_call_refuses_and_logs_a_bad_argument) {
    threadpool_t *pool = pool_new(1, 4);
    const thrmgr_job_t job = job_of(do_nothing, NULL);
    thrmgr_stats_t stats = {.size = sizeof stats};
    size_t accepted = 0;
    assert_invalid(thrmgr_create(NULL, NULL));
    assert_invalid(thrmgr_run(NULL, do_nothing, NULL));
    assert_invalid(thrmgr_run(pool, NULL, NULL));
    assert_invalid(thrmgr_submit(NULL, &job, 0));
    assert_invalid(thrmgr_submit(pool, NULL, 0));
    assert_invalid(thrmgr_submit_batch(NULL, &job, 1, 0, &accepted));
    assert_invalid(thrmgr_submit_batch(pool, NULL, 1, 0, &accepted));
    assert_invalid(thrmgr_drain(NULL, 0));
    assert_invalid(thrmgr_resize(NULL, 0, 1));
    assert_invalid(thrmgr_close(NULL, THRMGR_FINISH));
    assert_invalid(thrmgr_close(pool, (thrmgr_close_t)2));

    assert_invalid(thrmgr_exclusive_begin(NULL, 0));
    assert_invalid(thrmgr_exclusive_end(NULL));
    assert_invalid(thrmgr_get_stats(NULL, &stats));
    assert_invalid(thrmgr_get_stats(pool, NULL));
    assert_invalid(thrmgr_foreach_stats(NULL, NULL));
    thrmgr_destroy(NULL);
    thrmgr_wait_for_threads(NULL);
    assert_int_equal(try_submit(pool, job), 0);
    thrmgr_destroy(pool);
}

TEST(the_default_thread_limit_is_at_least_min_threads) {
    const int many = stats_of_new_pool(NULL).max_threads + 1;
    const thrmgr_config_t config = {.size = sizeof config, .min_threads = many};
    assert_int_equal(stats_of_new_pool(&config).max_threads, many);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
