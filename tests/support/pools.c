#include "pools.h"

#include "suite.h"

threadpool_t *pool_new(int max_threads, int queue_max) {
    return pool_from((thrmgr_config_t){.max_threads = max_threads, .queue_max = queue_max});
}

threadpool_t *pool_from(thrmgr_config_t config) {
    threadpool_t *pool = NULL;
    config.size = sizeof config;
    EXPECT_EQ(thrmgr_create(&config, &pool), 0);
    return pool;
}

thrmgr_stats_t stats_of(threadpool_t *pool) {
    thrmgr_stats_t stats = {.size = sizeof stats};
    EXPECT_EQ(thrmgr_get_stats(pool, &stats), 0);
    return stats;
}

static void count_pool(void *count, const char *name, const thrmgr_stats_t *stats) {
    (void)name;
    (void)stats;
    ++*(int *)count;
}

int pool_count(void) {
    int count = 0;
    EXPECT_EQ(thrmgr_foreach_stats(count_pool, &count), 0);
    return count;
}

void submit(threadpool_t *pool, thrmgr_job_t job) {
    EXPECT_EQ(thrmgr_submit(pool, &job, THRMGR_FOREVER), 0);
}

void submit_times(threadpool_t *pool, thrmgr_job_t job, int times) {
    for (int i = 0; i < times; i++) submit(pool, job);
}

int try_submit(threadpool_t *pool, thrmgr_job_t job) { return thrmgr_submit(pool, &job, 0); }

void drain(threadpool_t *pool) { EXPECT_EQ(thrmgr_drain(pool, THRMGR_FOREVER), 0); }

void hold_workers(threadpool_t *pool, gate_t *gate, int count) {
    const int before = counter_get(&gate->arrived);
    submit_times(pool, job_of(gate_pass, gate), count);
    counter_wait(&gate->arrived, before + count);
}

thrmgr_job_t job_of(thrmgr_fn run, void *arg) { return (thrmgr_job_t){.run = run, .arg = arg}; }

thrmgr_job_t in_group(jobgroup_t *group, thrmgr_job_t job) {
    job.group = group;
    return job;
}

thrmgr_job_t in_bulk(thrmgr_job_t job) {
    job.lane = THRMGR_BULK;
    return job;
}

void do_nothing(void *arg) { (void)arg; }

static void count_run(void *tally) { counter_add(&((tally_t *)tally)->ran, 1); }

static void count_drop(void *tally) { counter_add(&((tally_t *)tally)->dropped, 1); }

thrmgr_job_t tally_job(tally_t *tally) {
    return (thrmgr_job_t){.run = count_run, .arg = tally, .drop = count_drop};
}
