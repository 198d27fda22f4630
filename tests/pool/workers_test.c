/* How workers start, sleep, retire and are resized. */
#include <fenv.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "support/support.h"

TEST(workers_start_on_demand_and_never_pass_the_limit) {
    threadpool_t *pool = pool_new(3, 32);
    gate_t gate = {0};
    assert_int_equal(stats_of(pool).threads_live, 0);
    hold_workers(pool, &gate, 3);
    submit_times(pool, job_of(gate_pass, &gate), 20);
    assert_int_equal(stats_of(pool).threads_live, 3);
    assert_int_equal(stats_of(pool).queued_single, 20);
    gate_open(&gate);
    drain(pool);
    assert_int_equal(stats_of(pool).threads_started, 3);
    thrmgr_destroy(pool);
}

TEST(an_idle_worker_is_used_before_another_starts) {
    threadpool_t *pool = pool_new(8, 32);
    for (int i = 0; i < 20; i++) {
        actor_t job = {0};
        actor_start_job(&job, pool, NULL);
        actor_finish(&job);
        WAIT_UNTIL(thread_is_waiting(job.tid));
    }
    assert_int_equal(stats_of(pool).threads_started, 1);
    thrmgr_destroy(pool);
}

TEST(jobs_that_meet_at_a_barrier_each_get_a_worker) {
    for (int round = 0; round < 60; round++) {
        const int width = 2 + round % 3;
        threadpool_t *pool = pool_new(width, 8);
        gate_t gate = {0};
        submit(pool, job_of(do_nothing, NULL));
        drain(pool);
        /* Odd rounds find the worker asleep; even ones may find it still looking for work. */
        if (round % 2) WAIT_UNTIL(stats_of(pool).threads_idle > 0);
        hold_workers(pool, &gate, width);
        gate_open(&gate);
        thrmgr_destroy(pool);
    }
}

TEST(a_warm_pool_never_leaves_a_job_behind_a_blocked_one) {
    threadpool_t *pool = pool_new(4, 8);
    for (int round = 0; round < 1000; round++) {
        gate_t gate = {0};
        for (int i = 0; i < 4; i++) {
            const thrmgr_job_t job = job_of(gate_pass, &gate);
            submit(pool, (round >> i) & 1 ? in_bulk(job) : job);
        }
        counter_wait(&gate.arrived, 4);
        gate_open(&gate);
        drain(pool);
    }
    thrmgr_destroy(pool);
}

TEST(a_job_submitted_as_the_last_worker_retires_still_runs) {
    enum { STEPS = 150 };
    threadpool_t *pool = pool_from((thrmgr_config_t){.max_threads = 1, .idle_timeout_ms = 1});
    counter_t ran = {0};
    for (int i = 1; i <= STEPS; i++) {
        submit(pool, job_of(counter_job, &ran));
        counter_wait(&ran, i);
        usleep(850 + 2 * i); /* sweeps the next submit across the moment of retirement */
    }
    WAIT_UNTIL(stats_of(pool).threads_live == 0);
    submit(pool, job_of(counter_job, &ran));
    counter_wait(&ran, STEPS + 1);
    thrmgr_destroy(pool);
}

TEST(a_trickle_of_jobs_lets_a_burst_of_workers_retire) {
    threadpool_t *pool = pool_from((thrmgr_config_t){.max_threads = 32, .idle_timeout_ms = 150});
    gate_t gate = {0};
    hold_workers(pool, &gate, 32);
    gate_open(&gate);
    while (stats_of(pool).threads_live > 2) {
        submit(pool, job_of(do_nothing, NULL));
        drain(pool);
        usleep(1000); /* the trickle's pace: in rotation, each worker would get a job in time */
    }
    assert_true(stats_of(pool).threads_reaped >= 29);
    thrmgr_destroy(pool);
}

TEST(the_most_recently_idle_worker_is_woken_first) {
    threadpool_t *pool = pool_new(4, 8);
    actor_t jobs[4] = {0};
    actor_t next = {0};
    static const int finishing_order[] = {2, 0, 3, 1};
    for (int i = 0; i < 4; i++) actor_start_job(&jobs[i], pool, NULL);
    for (int i = 0; i < 4; i++) {
        actor_finish(&jobs[finishing_order[i]]);
        WAIT_UNTIL(thread_is_waiting(jobs[finishing_order[i]].tid));
    }
    actor_start_job(&next, pool, NULL);
    assert_int_equal(next.tid, jobs[1].tid);
    actor_finish(&next);
    thrmgr_destroy(pool);
}

TEST(min_threads_start_at_once_and_outlast_the_others) {
    threadpool_t *pool =
        pool_from((thrmgr_config_t){.min_threads = 2, .max_threads = 6, .idle_timeout_ms = 1});
    gate_t gate = {0};
    assert_int_equal(stats_of(pool).threads_live, 2);
    hold_workers(pool, &gate, 6);
    gate_open(&gate);
    WAIT_UNTIL(stats_of(pool).threads_live <= 2);
    outlast_a_short_timeout();
    assert_int_equal(stats_of(pool).threads_live, 2);
    thrmgr_destroy(pool);
}

TEST(an_idle_timeout_of_minus_one_never_reaps) {
    threadpool_t *pool = pool_from((thrmgr_config_t){.max_threads = 3, .idle_timeout_ms = -1});
    gate_t gate = {0};
    hold_workers(pool, &gate, 3);
    gate_open(&gate);
    WAIT_UNTIL(stats_of(pool).threads_idle == 3);
    outlast_a_short_timeout();
    assert_int_equal(stats_of(pool).threads_live, 3);
    assert_int_equal(stats_of(pool).threads_reaped, 0);
    thrmgr_destroy(pool);
}

typedef struct lives {
    threadpool_t *pool;
    pthread_key_t key;
    counter_t started, stopped, exited;
} lives_t;

static void note_exit(void *lives) { counter_add(&((lives_t *)lives)->exited, 1); }

static void note_start(void *context) {
    lives_t *lives = context;
    EXPECT(pthread_getspecific(lives->key) == NULL);
    EXPECT_EQ(pthread_setspecific(lives->key, lives), 0);
    EXPECT(stats_of(lives->pool).threads_live >= 0); /* would hang under the pool's lock */
    counter_add(&lives->started, 1);
}

static void expect_started(void *lives) {
    EXPECT(pthread_getspecific(((lives_t *)lives)->key) == lives);
}

static void note_stop(void *context) {
    lives_t *lives = context;
    expect_started(lives);
    counter_add(&lives->stopped, 1);
}

TEST(each_worker_calls_both_thread_hooks_and_is_joined) {
    static const int idle_timeouts[] = {1, -1};
    for (int i = 0; i < COUNT_OF(idle_timeouts); i++) {
        lives_t lives = {0};
        gate_t gate = {0};
        assert_int_equal(pthread_key_create(&lives.key, note_exit), 0);
        lives.pool = pool_from((thrmgr_config_t){.max_threads = 4,
                                                 .idle_timeout_ms = idle_timeouts[i],
                                                 .on_thread_start = note_start,
                                                 .on_thread_stop = note_stop,
                                                 .context = &lives});
        hold_workers(lives.pool, &gate, 4);
        submit_times(lives.pool, job_of(expect_started, &lives), 20);
        gate_open(&gate);
        if (idle_timeouts[i] > 0) counter_wait(&lives.stopped, 2);
        thrmgr_destroy(lives.pool);
        assert_int_equal(counter_get(&lives.started), 4);
        assert_int_equal(counter_get(&lives.stopped), 4);
        assert_int_equal(counter_get(&lives.exited), 4);
        assert_int_equal(pthread_key_delete(lives.key), 0);
    }
}

static pthread_key_t slow_key;

static void set_slow_key(void *gate) { EXPECT_EQ(pthread_setspecific(slow_key, gate), 0); }

TEST(a_slow_thread_local_destructor_holds_up_only_its_thread_and_destroy) {
    gate_t gate = {0};
    actor_t destroyer = {0};
    threadpool_t *pool = thrmgr_new(1, 0, 4, do_nothing);
    assert_int_equal(pthread_key_create(&slow_key, gate_pass), 0);
    for (int exits = 1; exits <= 3; exits++) {
        actor_t quick = {0};
        submit(pool, job_of(set_slow_key, &gate));
        counter_wait(&gate.arrived, exits);
        actor_start_job(&quick, pool, NULL);
        actor_finish(&quick);
        WAIT_UNTIL(!thread_exists(quick.tid));
    }
    actor_start_thread(&destroyer);
    actor_block_in(&destroyer, call_destroy(pool));
    gate_open(&gate);
    actor_finish(&destroyer);
    assert_int_equal(pthread_key_delete(slow_key), 0);
}

static void destroy_pool(void *pool) { thrmgr_destroy(pool); }

TEST(a_thread_local_destructor_may_destroy_its_workers_pool) {
    threadpool_t *pool = thrmgr_new(1, 0, 4, do_nothing);
    gate_t gate = {0};
    assert_int_equal(pthread_key_create(&slow_key, destroy_pool), 0);
    hold_workers(pool, &gate, 1);
    submit(pool, job_of(set_slow_key, pool));
    gate_open(&gate);
    WAIT_UNTIL(pool_count() == 0);
    assert_int_equal(pthread_key_delete(slow_key), 0);
}

TEST(destroy_waits_for_a_retired_worker_in_its_stop_hook) {
    gate_t gate = {0};
    actor_t destroyer = {0};
    threadpool_t *pool = pool_from((thrmgr_config_t){
        .max_threads = 1, .idle_timeout_ms = 1, .on_thread_stop = gate_pass, .context = &gate});
    submit(pool, job_of(do_nothing, NULL));
    counter_wait(&gate.arrived, 1);
    actor_start_thread(&destroyer);
    actor_block_in(&destroyer, call_destroy(pool));
    gate_open(&gate);
    actor_finish(&destroyer);
}

TEST(a_job_submitted_during_a_stop_hook_runs) {
    gate_t gate = {0};
    counter_t ran = {0};
    threadpool_t *pool = pool_from((thrmgr_config_t){
        .max_threads = 1, .idle_timeout_ms = 1, .on_thread_stop = gate_pass, .context = &gate});
    submit(pool, job_of(counter_job, &ran));
    counter_wait(&gate.arrived, 1);
    submit(pool, job_of(counter_job, &ran));
    gate_open(&gate);
    counter_wait(&ran, 2);
    thrmgr_destroy(pool);
}

typedef struct hook_work {
    threadpool_t *pool;
    counter_t calls, ran;
} hook_work_t;

static void submit_from_first_hook(void *context) {
    hook_work_t *work = context;
    if (counter_add(&work->calls, 1) == 1) submit(work->pool, job_of(counter_job, &work->ran));
}

TEST(thread_hooks_may_submit_to_their_pool) {
    for (int at_stop = 0; at_stop < 2; at_stop++) {
        hook_work_t work = {0};
        thrmgr_config_t config = {.max_threads = 1, .idle_timeout_ms = 1, .context = &work};
        *(at_stop ? &config.on_thread_stop : &config.on_thread_start) = submit_from_first_hook;
        work.pool = pool_from(config);
        submit(work.pool, job_of(counter_job, &work.ran));
        counter_wait(&work.ran, 2);
        thrmgr_destroy(work.pool);
    }
}

/* What a new thread takes from the one that creates it, unless told otherwise. */
typedef struct traits {
    char name[16];
    cpu_set_t cpus;
    int policy, nice, rounding, timer_slack;
    size_t stack_size;
} traits_t;

static void read_traits(void *arg) {
    traits_t *traits = arg;
    pthread_attr_t attributes;
    EXPECT_EQ(pthread_getname_np(pthread_self(), traits->name, sizeof traits->name), 0);
    EXPECT_EQ(sched_getaffinity(0, sizeof traits->cpus, &traits->cpus), 0);
    traits->policy = sched_getscheduler(0);
    traits->nice = getpriority(PRIO_PROCESS, (id_t)current_tid());
    traits->rounding = fegetround();
    traits->timer_slack = prctl(PR_GET_TIMERSLACK);
    EXPECT_EQ(pthread_getattr_np(pthread_self(), &attributes), 0);
    EXPECT_EQ(pthread_attr_getstacksize(&attributes, &traits->stack_size), 0);
    EXPECT_EQ(pthread_attr_destroy(&attributes), 0);
}

static traits_t worker_traits(thrmgr_config_t config) {
    threadpool_t *pool = pool_from(config);
    traits_t traits = {0};
    submit(pool, job_of(read_traits, &traits));
    thrmgr_destroy(pool);
    return traits;
}

TEST(workers_are_named_after_the_pool) {
    char name[64] = "scanner";
    threadpool_t *pool = pool_from((thrmgr_config_t){.name = name});
    traits_t traits = {0};
    memset(name, 'x', sizeof name - 1);
    submit(pool, job_of(read_traits, &traits));
    thrmgr_destroy(pool);
    assert_non_null(strstr(traits.name, "scanner"));
    assert_non_null(strstr(worker_traits((thrmgr_config_t){.name = name}).name, "xxxxxxxx"));
    assert_non_null(strstr(worker_traits((thrmgr_config_t){.name = "%s%n"}).name, "%s%n"));
}

TEST(workers_get_the_stack_size_asked_for) {
    const size_t mebibyte = 1 << 20;
    assert_true(worker_traits((thrmgr_config_t){0}).stack_size >= mebibyte);
    const size_t size = worker_traits((thrmgr_config_t){.stack_size = 20 * mebibyte}).stack_size;
    assert_in_range(size, 20 * mebibyte, 24 * mebibyte);
}

TEST(a_small_platform_stack_is_raised_to_one_mebibyte) {
    pthread_attr_t usual;
    pthread_attr_t small;
    assert_int_equal(pthread_getattr_default_np(&usual), 0);
    assert_int_equal(pthread_attr_init(&small), 0);
    assert_int_equal(pthread_attr_setstacksize(&small, 256 << 10), 0);
    assert_int_equal(pthread_setattr_default_np(&small), 0);
    assert_true(worker_traits((thrmgr_config_t){0}).stack_size >= 1 << 20);
    assert_int_equal(pthread_setattr_default_np(&usual), 0);
    pthread_attr_destroy(&small);
    pthread_attr_destroy(&usual);
}

static void become_peculiar(void *arg) {
    const struct sched_param parameters = {0};
    (void)arg;
    pin_to_one_cpu();
    EXPECT_EQ(pthread_setname_np(pthread_self(), "peculiar"), 0);
    EXPECT_EQ(sched_setscheduler(0, SCHED_BATCH, &parameters), 0);
    EXPECT_EQ(fesetround(FE_UPWARD), 0);
    EXPECT_EQ(prctl(PR_SET_TIMERSLACK, 7654321UL), 0);
    /* Only root can undo a raised nice value. */
    if (geteuid() == 0) EXPECT_EQ(setpriority(PRIO_PROCESS, (id_t)current_tid(), 19), 0);
}

TEST(a_worker_takes_nothing_from_the_producer_that_starts_it) {
    const traits_t usual = worker_traits((thrmgr_config_t){0});
    threadpool_t *pool = pool_from((thrmgr_config_t){0});
    traits_t traits = {0};
    actor_t producer = {0};
    actor_start_thread(&producer);
    actor_do(&producer, call_function(become_peculiar, NULL));
    actor_begin(&producer, call_submit(pool, job_of(read_traits, &traits), THRMGR_FOREVER));
    assert_int_equal(actor_finish(&producer), 0);
    thrmgr_destroy(pool);
    assert_null(strstr(traits.name, "peculiar"));
    assert_true(CPU_EQUAL(&traits.cpus, &usual.cpus));
    assert_int_equal(traits.policy, usual.policy);
    assert_int_equal(traits.nice, usual.nice);
    assert_int_equal(traits.rounding, usual.rounding);
    assert_int_equal(traits.timer_slack, usual.timer_slack);
}

static void exit_thread(void *arg) { pthread_exit(arg); }

TEST(a_job_that_exits_its_thread_counts_as_ended) {
    counter_t stops = {0};
    threadpool_t *pool = pool_from((thrmgr_config_t){
        .max_threads = 1, .queue_max = 4, .on_thread_stop = counter_job, .context = &stops});
    jobgroup_t *group = thrmgr_group_new();
    tally_t tally = {0};
    for (int i = 0; i < 10; i++) {
        submit(pool, in_group(group, job_of(exit_thread, NULL)));
        submit(pool, tally_job(&tally));
    }
    assert_int_equal(thrmgr_group_wait(group, THRMGR_FOREVER), 0);
    drain(pool);
    const thrmgr_stats_t stats = stats_of(pool);
    assert_int_equal(stats.completed, 20);
    assert_int_equal(stats.running, 0);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
    assert_tally(&tally, 10, 0);
    assert_int_equal(counter_get(&stops), stats.threads_started);
}

TEST(a_thread_that_exits_during_destroy_leaves_no_job_behind) {
    threadpool_t *pool = pool_new(1, 8);
    gate_t gate = {0};
    tally_t tally = {0};
    actor_t destroyer = {0};
    hold_workers(pool, &gate, 1);
    submit(pool, job_of(exit_thread, NULL));
    submit(pool, tally_job(&tally));
    submit(pool, job_of(exit_thread, NULL));
    actor_start_thread(&destroyer);
    actor_block_in(&destroyer, call_destroy(pool));
    gate_open(&gate);
    actor_finish(&destroyer);
    assert_tally(&tally, 1, 0);
}

TEST(a_thread_that_exits_is_replaced_up_to_min_threads) {
    threadpool_t *pool = pool_from((thrmgr_config_t){.min_threads = 2, .max_threads = 2});
    submit(pool, job_of(exit_thread, NULL));
    WAIT_UNTIL(stats_of(pool).threads_started == 3);
    WAIT_UNTIL(stats_of(pool).threads_idle == 2);
    thrmgr_destroy(pool);
}

static void destroy_from_first_hook(void *context) {
    hook_work_t *work = context;
    counter_wait(&work->ran, 1); /* the test has made its last call on the pool */
    if (counter_add(&work->calls, 1) == 1) thrmgr_destroy(work->pool);
}

TEST(thread_hooks_may_destroy_their_pool) {
    for (int at_stop = 0; at_stop < 2; at_stop++) {
        hook_work_t work = {0};
        actor_t job = {0};
        thrmgr_config_t config = {.max_threads = 1, .idle_timeout_ms = 1, .context = &work};
        *(at_stop ? &config.on_thread_stop : &config.on_thread_start) = destroy_from_first_hook;
        work.pool = pool_from(config);
        submit(work.pool, actor_job(&job));
        counter_add(&work.ran, 1);
        actor_finish(&job);
        counter_wait(&work.calls, 1);
        WAIT_UNTIL(pool_count() == 0 && !thread_exists(job.tid));
    }
}

TEST(a_job_submitted_during_a_stop_hook_may_exit_its_thread) {
    gate_t gate = {0};
    threadpool_t *pool = pool_from((thrmgr_config_t){
        .max_threads = 1, .idle_timeout_ms = 1, .on_thread_stop = gate_pass, .context = &gate});
    submit(pool, job_of(do_nothing, NULL));
    counter_wait(&gate.arrived, 1);
    submit(pool, job_of(exit_thread, NULL));
    gate_open(&gate);
    drain(pool);
    assert_int_equal(stats_of(pool).completed, 2);
    thrmgr_destroy(pool);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
