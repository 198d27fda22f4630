/* A slow hook or a stopped thread holds up nothing but itself. */
#include <signal.h>

#include "ways_in.h"

enum { THREADS = 20 };

TEST(start_hooks_run_side_by_side) {
    for (int as_events = 0; as_events < 2; as_events++) {
        gate_t hook = {0};
        threadpool_t *pool = pool_from((thrmgr_config_t){
            .max_threads = THREADS, .on_thread_start = gate_pass, .context = &hook});
        for (int i = 0; i < THREADS; i++) {
            thrmgr_strand_t *strand = as_events ? strand_new(pool, 0) : NULL;
            if (as_events) post(strand, job_of(do_nothing, NULL));
            if (!as_events) submit(pool, job_of(do_nothing, NULL));
            thrmgr_strand_release(strand);
        }
        counter_wait(&hook.arrived, THREADS);
        gate_open(&hook);
        thrmgr_destroy(pool);
    }
}

TEST(stop_hooks_run_side_by_side) {
    for (int by_destroy = 0; by_destroy < 2; by_destroy++) {
        gate_t hook = {0};
        gate_t work = {0};
        actor_t owner = {0};
        threadpool_t *pool = pool_from((thrmgr_config_t){.max_threads = THREADS,
                                                         .idle_timeout_ms = by_destroy ? -1 : 1,
                                                         .on_thread_stop = gate_pass,
                                                         .context = &hook});
        hold_workers(pool, &work, THREADS);
        gate_open(&work);
        if (!by_destroy) counter_wait(&hook.arrived, THREADS);
        actor_start_thread(&owner);
        actor_begin(&owner, call_destroy(pool));
        counter_wait(&hook.arrived, THREADS);
        gate_open(&hook);
        actor_finish(&owner);
    }
}

TEST(a_job_does_not_wait_for_the_stop_hook_of_another_worker) {
    gate_t hook = {0};
    counter_t ran = {0};
    threadpool_t *pool = pool_from((thrmgr_config_t){
        .max_threads = 2, .idle_timeout_ms = 1, .on_thread_stop = gate_pass, .context = &hook});
    submit(pool, job_of(do_nothing, NULL));
    counter_wait(&hook.arrived, 1);
    submit(pool, job_of(counter_job, &ran));
    counter_wait(&ran, 1);
    gate_open(&hook);
    thrmgr_destroy(pool);
}

static int measure_at_gate(void *gate, const struct cl_engine *engine, size_t *used,
                           size_t *total) {
    (void)engine;
    *used = *total = 0;
    gate_pass(gate);
    return 0;
}

static void use_engine(void *gate) {
    thrmgr_setactiveengine(gate);
    gate_pass(gate);
}

static void make_report(void *unused) {
    char *text = unused;
    EXPECT_EQ(thrmgr_format_stats(THRMGR_FORMAT_CLAMD, &text), 0);
    free(text);
}

/* The worker cannot leave its job while the report measures that job's engine. */
TEST(a_submit_does_not_wait_for_a_report_that_is_in_a_hook) {
    for (way_t way = 0; way < WAYS; way++) {
        inlet_t inlet;
        gate_t hook = {0};
        gate_t work = {0};
        actor_t reporter = {0};
        const thrmgr_hooks_t hooks = {
            .size = sizeof hooks, .context = &hook, .engine_memory = measure_at_gate};
        assert_int_equal(thrmgr_set_hooks(&hooks), 0);
        inlet_open(&inlet, way, use_engine, 4, 0);
        inlet_fill(&inlet, &work, 1);
        counter_wait(&work.arrived, 1);
        actor_start_thread(&reporter);
        actor_begin(&reporter, call_function(make_report, NULL));
        counter_wait(&hook.arrived, 1);
        gate_open(&work);
        outlast_a_short_timeout();
        if (way == REQUEST) {
            const thrmgr_request_t request = {.work = do_nothing};
            thrmgr_scheduler_poll(inlet.scheduler);
            assert_int_equal(thrmgr_scheduler_request(inlet.scheduler, &request, 0, NULL), 0);
        }
        inlet_fill(&inlet, &work, 1);
        counter_wait(&work.arrived, 2);
        gate_open(&hook);
        actor_finish(&reporter);
        inlet_close(&inlet);
        assert_int_equal(thrmgr_set_hooks(NULL), 0);
    }
}

/* A signal handler stops a worker wherever it is, as the kernel does with one of low priority. */
static counter_t stops, resumes;

static void stand_still(int number) {
    (void)number;
    const int saved = errno;
    counter_wait(&resumes, counter_add(&stops, 1));
    errno = saved;
}

static int never_exit(void *context) { return context != NULL; }

static struct victim {
    pthread_t thread;
    counter_t started;
    jobgroup_t *group;
    thrmgr_timer_t *timer;
} victim;

static void note_thread(void *unused) {
    (void)unused;
    victim.thread = pthread_self();
    counter_job(&victim.started);
}

static void ask_hook(void *unused) {
    (void)unused;
    (void)thrmgr_group_need_terminate(victim.group);
}

static void tick(void *ticks) {
    ask_hook(NULL);
    counter_job(ticks);
}

static void assert_timer_ticks_beside_stopped(thrmgr_fn round) {
    if (is_instrumented()) skip_because("a stopped thread may hold a lock of the tool");
    const struct sigaction action = {.sa_handler = stand_still};
    const thrmgr_hooks_t hooks = {.size = sizeof hooks, .should_exit = never_exit};
    const thrmgr_regular_config_t endless = {
        .size = sizeof endless, .on_start = note_thread, .run = round};
    assert_int_equal(sigaction(SIGPROF, &action, NULL), 0);
    assert_int_equal(thrmgr_set_hooks(&hooks), 0);
    victim = (struct victim){.group = thrmgr_group_new()};
    counter_t ticks = {0};
    const stage_t background = stage_new(1, 0);
    victim.timer = timer_new(background.strand, 1, 1, do_nothing, NULL);
    const stage_t stage = stage_new(1, 0);
    thrmgr_timer_t *timer = timer_new(stage.strand, 1, 1, tick, &ticks);
    thrmgr_regular_t *regular = NULL;
    assert_int_equal(thrmgr_regular_start(background.pool, &endless, &regular), 0);
    counter_wait(&victim.started, 1);
    counter_wait(&ticks, 1);
    for (int i = 0; i < 50; i++) {
        assert_int_equal(pthread_kill(victim.thread, SIGPROF), 0);
        counter_wait(&stops, counter_get(&resumes) + 1);
        counter_wait(&ticks, counter_get(&ticks) + 2);
        counter_job(&resumes);
        counter_wait(&ticks, counter_get(&ticks) + 1);
    }
    thrmgr_regular_stop(regular);
    thrmgr_timer_destroy(timer);
    stage_end(stage);
    thrmgr_timer_destroy(victim.timer);
    stage_end(background);
    thrmgr_group_release(victim.group);
    assert_int_equal(thrmgr_set_hooks(NULL), 0);
}

TEST(a_worker_that_is_stopped_between_rounds_holds_up_no_other_pools_timer) {
    assert_timer_ticks_beside_stopped(do_nothing);
}

TEST(a_worker_that_is_stopped_around_a_hook_holds_up_no_other_pools_timer) {
    assert_timer_ticks_beside_stopped(ask_hook);
}

static void set_own_timer(void *unused) {
    (void)unused;
    EXPECT_EQ(thrmgr_timer_set(victim.timer, LONG_MS, 0), 0);
}

TEST(a_worker_that_is_stopped_while_setting_a_timer_holds_up_no_other_pools_timer) {
    assert_timer_ticks_beside_stopped(set_own_timer);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
