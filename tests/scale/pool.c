/* Many threads, many pools, a long queue and a long life. */
#include "scale.h"

/* A job takes one cache line, and a little for the segment that holds it. */
enum { BYTES_PER_JOB = 68, BYTES_PER_POOL = 6 * KIB, BYTES_PER_WORKER = 8 * KIB };
/* The segments that a busy pool keeps for reuse. */
enum { SPARE_BYTES = 1 * MIB };

static void wait_at_barrier(void *barrier) { pthread_barrier_wait(barrier); }

static void run_many(threadpool_t *pool, thrmgr_job_t job, long count) {
    int errors = 0;
    for (long i = 0; i < count; i++) errors |= thrmgr_submit(pool, &job, THRMGR_FOREVER);
    assert_int_equal(errors, 0);
}

TEST(two_thousand_threads_start_work_and_leave) {
    enum { THREADS = 2000, JOBS = 1000000 };
    meter_t meter = meter_start();
    threadpool_t *pool =
        pool_from((thrmgr_config_t){.max_threads = THREADS, .idle_timeout_ms = 500});
    pthread_barrier_t barrier;
    assert_int_equal(pthread_barrier_init(&barrier, NULL, THREADS + 1), 0);
    run_many(pool, job_of(wait_at_barrier, &barrier), THREADS);
    WAIT_UNTIL(stats_of(pool).running == THREADS);
    assert_at_most(meter_lap(&meter, "threads started", THREADS), THREADS * BYTES_PER_WORKER);
    assert_int_equal(stats_of(pool).threads_started, THREADS);
    pthread_barrier_wait(&barrier);

    long ran = 0;
    run_many(pool, job_of(add_one, &ran), JOBS);
    drain(pool);
    meter_lap(&meter, "jobs beside those threads", JOBS);
    assert_int_equal(ran, JOBS);
    WAIT_UNTIL(footprint().threads <= meter.start.threads);
    assert_at_most(meter_lap(&meter, "threads reaped, after 500 ms idle", THREADS), SPARE_BYTES);
    assert_int_equal(stats_of(pool).threads_reaped, stats_of(pool).threads_started);
    thrmgr_destroy(pool);
    assert_all_returned(&meter);
    assert_int_equal(pthread_barrier_destroy(&barrier), 0);
}

TEST(the_largest_limits_cost_nothing_until_they_are_used) {
    meter_t meter = meter_start();
    threadpool_t *pool = pool_new(THRMGR_THREADS_LIMIT, THRMGR_QUEUE_LIMIT);
    assert_at_most(meter_lap(&meter, "pool with the largest limits", 1), 16 * KIB);
    assert_at_most(footprint().address_space - meter.start.address_space, MIB);
    thrmgr_destroy(pool);
}

TEST(ten_thousand_pools_hold_no_thread_while_idle) {
    enum { POOLS = 10000, AT_ONCE = 500 };
    static threadpool_t *pools[POOLS];
    meter_t meter = meter_start();
    for (int i = 0; i < POOLS; i++) {
        pools[i] = pool_from((thrmgr_config_t){
            .max_threads = 64, .queue_max = THRMGR_QUEUE_LIMIT, .idle_timeout_ms = 1});
    }
    assert_at_most(meter_lap(&meter, "pools created", POOLS), POOLS * BYTES_PER_POOL);
    assert_at_most(footprint().threads, meter.start.threads);
    assert_int_equal(footprint().descriptors, meter.start.descriptors);
    assert_int_equal(pool_count(), POOLS);
    meter_lap(&meter, "pools listed", POOLS);

    long ran = 0;
    for (int i = 0; i < POOLS + AT_ONCE; i++) {
        if (i < POOLS) submit(pools[i], job_of(add_one, &ran));
        if (i >= AT_ONCE) WAIT_UNTIL(stats_of(pools[i - AT_ONCE]).threads_live == 0);
    }
    /* A pool that has been used keeps the segment that it is writing. */
    assert_at_most(meter_lap(&meter, "pools used once and left idle", POOLS),
                   POOLS * (BYTES_PER_POOL + 8 * KIB));
    assert_int_equal(__atomic_load_n(&ran, __ATOMIC_RELAXED), POOLS);
    print_message("%12ld MiB of address space and %ld mappings more than at the start\n",
                  (footprint().address_space - meter.start.address_space) / MIB,
                  footprint().mappings - meter.start.mappings);
    for (int i = 0; i < POOLS; i++) thrmgr_destroy(pools[i]);
    meter_lap(&meter, "pools destroyed", POOLS);
    assert_int_equal(pool_count(), 0);
    assert_all_returned(&meter);
}

enum { QUEUED = 10000000 };

static threadpool_t *queue_ten_million(meter_t *meter, gate_t *gate, thrmgr_job_t job) {
    threadpool_t *pool = pool_new(1, THRMGR_QUEUE_LIMIT);
    hold_workers(pool, gate, 1);
    run_many(pool, job, QUEUED);
    assert_at_most(meter_lap(meter, "jobs queued", QUEUED), (long)QUEUED * BYTES_PER_JOB);
    assert_int_equal(stats_of(pool).queued_single, QUEUED);
    return pool;
}

TEST(ten_million_queued_jobs_run_and_give_their_memory_back) {
    meter_t meter = meter_start();
    gate_t gate = {0};
    long ran = 0;
    threadpool_t *pool = queue_ten_million(&meter, &gate, job_of(add_one, &ran));
    gate_open(&gate);
    drain(pool);
    meter_lap(&meter, "jobs run", QUEUED);
    assert_int_equal(ran, QUEUED);
    /* The worker frees it on its way to sleep. */
    WAIT_UNTIL(heap_growth(&meter) <= SPARE_BYTES);
    thrmgr_destroy(pool);
    assert_all_returned(&meter);
}

TEST(ten_million_queued_jobs_are_dropped_on_a_stuck_pool) {
    meter_t meter = meter_start();
    gate_t gate = {0};
    long dropped = 0;
    jobgroup_t *group = thrmgr_group_new();
    const thrmgr_job_t job = {.run = do_nothing, .drop = add_one, .arg = &dropped, .group = group};
    threadpool_t *pool = queue_ten_million(&meter, &gate, job);
    thrmgr_group_terminate(group);
    assert_at_most(meter_lap(&meter, "jobs dropped", QUEUED), SPARE_BYTES);
    assert_int_equal(dropped, QUEUED);
    thrmgr_group_release(group);
    gate_open(&gate);
    thrmgr_destroy(pool);
    assert_all_returned(&meter);
}

TEST(a_hundred_million_jobs_pass_through_a_nearly_empty_pool) {
    enum { JOBS = 100000000, AHEAD = 2000, BETWEEN_LOOKS = 1000000 };
    meter_t meter = meter_start();
    threadpool_t *pool = pool_new(2, THRMGR_QUEUE_LIMIT);
    long ran = 0;
    for (long sent = 0; sent < JOBS; sent += AHEAD) {
        run_many(pool, job_of(add_one, &ran), AHEAD);
        if (sent % BETWEEN_LOOKS == 0) {
            assert_at_most(heap_growth(&meter), SPARE_BYTES);
            assert_at_most(footprint().resident - meter.start.resident, 4 * MIB);
        }
        drain(pool);
    }
    meter_lap(&meter, "jobs, at most 2,000 at a time", JOBS);
    assert_int_equal(ran, JOBS);
    assert_int_equal(stats_of(pool).completed, JOBS);
    thrmgr_destroy(pool);
    assert_all_returned(&meter);
}
