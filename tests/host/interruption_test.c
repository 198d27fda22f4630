/* Signals and thread cancellation. */
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>

#include "support/support.h"

static void read_mask(void *mask) { EXPECT_EQ(pthread_sigmask(SIG_BLOCK, NULL, mask), 0); }

TEST(workers_block_asynchronous_signals_alone_and_leave_the_producers_mask) {
    static const int blocked[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                  SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD};
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    threadpool_t *pool = pool_new(1, 4);
    sigset_t worker;
    sigset_t producer;
    submit(pool, job_of(read_mask, &worker));
    read_mask(&producer);
    thrmgr_destroy(pool);
    for (int i = 0; i < COUNT_OF(blocked); i++) {
        assert_int_equal(sigismember(&worker, blocked[i]), 1);
        assert_int_equal(sigismember(&producer, blocked[i]), 0);
    }
    assert_int_equal(sigismember(&worker, SIGRTMIN), 1);
    for (int i = 0; i < COUNT_OF(faults); i++) assert_int_equal(sigismember(&worker, faults[i]), 0);
}

static void block_signal(int how, int number) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    EXPECT_EQ(pthread_sigmask(how, &one, NULL), 0);
}

TEST(workers_take_a_profilers_signals_unless_the_pools_creator_blocks_them) {
    sigset_t worker;
    block_signal(SIG_BLOCK, SIGVTALRM);
    threadpool_t *pool = pool_new(1, 4);
    block_signal(SIG_UNBLOCK, SIGVTALRM);
    block_signal(SIG_BLOCK, SIGPROF);
    submit(pool, job_of(read_mask, &worker));
    thrmgr_destroy(pool);
    block_signal(SIG_UNBLOCK, SIGPROF);
    assert_int_equal(sigismember(&worker, SIGPROF), 0);
    assert_int_equal(sigismember(&worker, SIGVTALRM), 1);
}

static void exit_with_mask(void *arg) {
    sigset_t mask;
    (void)arg;
    read_mask(&mask);
    _exit(sigismember(&mask, SIGTERM) || sigismember(&mask, SIGPIPE) ||
          !sigismember(&mask, SIGUSR2));
}

static void fork_and_check_mask(void *forks) {
    EXPECT_EQ(run_in_child(exit_with_mask, NULL), 0);
    counter_add(forks, 1);
}

static void fork_from_a_new_pool(void *forks) {
    threadpool_t *pool = pool_new(1, 4);
    submit(pool, job_of(fork_and_check_mask, forks));
    thrmgr_destroy(pool);
}

TEST(the_child_of_a_job_has_the_mask_of_the_pools_creator) {
    counter_t forks = {0};
    block_signal(SIG_BLOCK, SIGUSR2);
    threadpool_t *pool = pool_new(1, 4);
    block_signal(SIG_UNBLOCK, SIGUSR2);
    submit(pool, job_of(fork_and_check_mask, &forks));
    submit(pool, job_of(fork_from_a_new_pool, &forks));
    thrmgr_destroy(pool);
    assert_int_equal(counter_get(&forks), 2);
}

TEST(a_signal_blocked_after_the_pool_starts_reaches_sigwait) {
    threadpool_t *pool = pool_from((thrmgr_config_t){.min_threads = 3, .max_threads = 4});
    gate_t gate = {0};
    sigset_t interrupt;
    int received = 0;
    hold_workers(pool, &gate, 2);
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    assert_int_equal(pthread_sigmask(SIG_BLOCK, &interrupt, NULL), 0);
    assert_int_equal(kill(getpid(), SIGINT), 0); /* fatal if a worker takes it */
    assert_int_equal(sigwait(&interrupt, &received), 0);
    assert_int_equal(received, SIGINT);
    assert_int_equal(pthread_sigmask(SIG_UNBLOCK, &interrupt, NULL), 0);
    gate_open(&gate);
    thrmgr_destroy(pool);
}

static void read_handlers(sighandler_t *handlers) {
    for (int number = 1; number < SIGRTMAX; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action); /* glibc keeps two numbers for itself */
        handlers[number] = action.sa_handler;
    }
}

TEST(the_library_installs_no_signal_handler) {
    sighandler_t before[NSIG] = {0};
    sighandler_t after[NSIG] = {0};
    read_handlers(before);
    threadpool_t *pool = pool_new(1, 4);
    submit(pool, job_of(do_nothing, NULL));
    drain(pool);
    read_handlers(after);
    thrmgr_destroy(pool);
    assert_memory_equal(before, after, sizeof before);
}

/* A full pool, held by a job of a group, and with a classic group that has a job outstanding. */
typedef struct scene {
    threadpool_t *pool;
    jobgroup_t *group, *classic;
    gate_t gate;
    call_t wait;
    int answer;
} scene_t;

static void finish_classic(void *group) { thrmgr_group_finished(group, EXIT_OK); }

static int make_batch(const call_t *call) {
    const thrmgr_job_t jobs[] = {call->job, call->job, call->job};
    size_t accepted = 0;
    return thrmgr_submit_batch(call->pool, jobs, 3, call->timeout_ms, &accepted);
}

static int make_exclusive(const call_t *call) {
    const int answer = thrmgr_exclusive_begin(call->pool, call->timeout_ms);
    return answer != 0 ? answer : thrmgr_exclusive_end(call->pool);
}

static int make_dispatch(const call_t *call) { return !thrmgr_dispatch(call->pool, NULL); }

static int make_waitforall(const call_t *call) {
    scene_t *scene = call->arg;
    unsigned ok = 0;
    thrmgr_group_waitforall(scene->classic, &ok, NULL, NULL);
    scene->classic = NULL;
    return ok != 1;
}

static int make_destroy(const call_t *call) {
    thrmgr_destroy(call->pool);
    ((scene_t *)call->arg)->pool = NULL;
    return 0;
}

enum { TIMED_WAITS = 5, WAITS = 8 };

static void scene_start(scene_t *scene, int wait, int timeout_ms) {
    threadpool_t *pool = thrmgr_new(1, 30, 2, finish_classic);
    *scene = (scene_t){
        .pool = pool, .group = thrmgr_group_new(), .classic = thrmgr_group_new(), .answer = -1};
    const thrmgr_job_t job = job_of(do_nothing, NULL);
    const call_t waits[WAITS] = {
        call_submit(pool, job, timeout_ms),
        call_drain(pool, timeout_ms),
        call_group_wait(scene->group, timeout_ms),
        {.make = make_batch, .pool = pool, .job = job, .timeout_ms = timeout_ms},
        {.make = make_exclusive, .pool = pool, .timeout_ms = timeout_ms},
        {.make = make_dispatch, .pool = pool},
        {.make = make_waitforall, .arg = scene},
        {.make = make_destroy, .pool = pool, .arg = scene},
    };
    scene->wait = waits[wait];
    submit(pool, in_group(scene->group, job_of(gate_pass, &scene->gate)));
    counter_wait(&scene->gate.arrived, 1);
    assert_int_equal(thrmgr_group_dispatch(pool, scene->classic, scene->classic, 0), 1);
}

static void scene_end(scene_t *scene) {
    if (scene->pool != NULL) thrmgr_destroy(scene->pool);
    thrmgr_group_finished(scene->classic, EXIT_OK);
    thrmgr_group_release(scene->group);
}

static void ignore_signal(int number) { (void)number; }

static void interrupt(actor_t *actor) {
    const struct sigaction without_restart = {.sa_handler = ignore_signal};
    assert_int_equal(sigaction(SIGUSR1, &without_restart, NULL), 0);
    assert_int_equal(pthread_kill(actor->thread, SIGUSR1), 0);
    pause_briefly();
}

TEST(a_signal_ends_no_wait) {
    for (int i = 0; i < WAITS + TIMED_WAITS; i++) {
        scene_t scene;
        actor_t waiter = {0};
        scene_start(&scene, i % WAITS, i < WAITS ? THRMGR_FOREVER : LONG_MS);
        actor_start_thread(&waiter);
        actor_block_in(&waiter, scene.wait);
        for (int signals = 0; signals < 5; signals++) {
            interrupt(&waiter);
            assert_true(actor_is_blocked(&waiter));
        }
        gate_open(&scene.gate);
        assert_int_equal(actor_finish(&waiter), 0);
        scene_end(&scene);
    }
}

TEST(a_storm_of_signals_neither_shortens_nor_restarts_a_time_limit) {
    for (int i = 0; i < TIMED_WAITS; i++) {
        scene_t scene;
        actor_t waiter = {0};
        scene_start(&scene, i, 2 * SHORT_MS);
        actor_start_thread(&waiter);
        const double start = now_ms();
        actor_begin(&waiter, scene.wait);
        while (!actor_has_answered(&waiter)) interrupt(&waiter);
        assert_true(now_ms() - start >= 2 * SHORT_MS);
        assert_int_equal(actor_finish(&waiter), ETIMEDOUT);
        gate_open(&scene.gate);
        scene_end(&scene);
    }
}

static int wait_then_obey_cancel(const call_t *call) {
    scene_t *scene = call->arg;
    scene->answer = scene->wait.make(&scene->wait);
    pthread_testcancel();
    return 0;
}

static void expect_cancelled(actor_t *actor) {
    void *result = NULL;
    assert_int_equal(pthread_join(actor->thread, &result), 0);
    assert_ptr_equal(result, PTHREAD_CANCELED);
}

TEST(a_cancelled_thread_finishes_its_wait_and_stays_cancelled) {
    for (int i = 0; i < WAITS + TIMED_WAITS; i++) {
        scene_t scene;
        actor_t waiter = {0};
        scene_start(&scene, i % WAITS, i < WAITS ? THRMGR_FOREVER : LONG_MS);
        actor_start_thread(&waiter);
        actor_block_in(&waiter, (call_t){.make = wait_then_obey_cancel, .arg = &scene});
        assert_int_equal(pthread_cancel(waiter.thread), 0);
        pause_briefly();
        assert_true(actor_is_blocked(&waiter));
        gate_open(&scene.gate);
        expect_cancelled(&waiter);
        assert_int_equal(scene.answer, 0);
        scene_end(&scene);
    }
}

static void count_after_cancellation_point(void *counter) {
    pthread_testcancel();
    counter_add(counter, 1);
}

static void log_at_cancellation_point(void *counter, int level, const char *message) {
    (void)message;
    if (level == THRMGR_LOG_ERROR) count_after_cancellation_point(counter);
}

static void use_library_with_cancel_pending(void *steps) {
    const int sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
    const thrmgr_hooks_t hooks = {.size = sizeof hooks,
                                  .context = steps,
                                  .log = log_at_cancellation_point,
                                  .log_level = THRMGR_LOG_ERROR};
    gate_t gate = {0};
    EXPECT_EQ(pthread_cancel(pthread_self()), 0);
    threadpool_t *pool = pool_from((thrmgr_config_t){.min_threads = 1}); /* reads files */
    jobgroup_t *group = thrmgr_group_new();
    const thrmgr_job_t job = {
        .run = do_nothing, .arg = steps, .drop = count_after_cancellation_point};
    hold_workers(pool, &gate, stats_of(pool).max_threads);
    submit(pool, job);
    submit(pool, in_group(group, job));
    thrmgr_group_terminate(group);
    thrmgr_group_release(group);
    EXPECT_EQ(thrmgr_resize(pool, 0, 0), 0);
    EXPECT_EQ(thrmgr_close(pool, THRMGR_DISCARD), 0);
    EXPECT_EQ(thrmgr_printstats(sink, '\n'), 0);
    EXPECT_EQ(thrmgr_set_hooks(&hooks), 0);
    EXPECT_EQ(thrmgr_submit(pool, NULL, 0), EINVAL);
    EXPECT_EQ(thrmgr_set_hooks(NULL), 0);
    gate_open(&gate);
    thrmgr_destroy(pool);
    counter_add(steps, 1);
    syscall(SYS_close, sink);
    pthread_testcancel();
}

TEST(no_call_acts_on_a_pending_cancel_even_in_its_callbacks) {
    counter_t steps = {0};
    actor_t caller = {0};
    actor_start_thread(&caller);
    actor_begin(&caller, call_function(use_library_with_cancel_pending, &steps));
    expect_cancelled(&caller);
    assert_int_equal(counter_get(&steps), 4); /* two drops, a message, and the end */
}

static void cancel_own_thread(void *arg) {
    (void)arg;
    EXPECT_EQ(pthread_cancel(pthread_self()), 0);
}

static void cancel_own_thread_and_obey(void *arg) {
    cancel_own_thread(arg);
    pthread_testcancel();
}

TEST(a_pool_carries_on_when_its_workers_are_cancelled) {
    threadpool_t *pool = pool_new(1, 4);
    tally_t tally = {0};
    for (int i = 0; i < 6; i++) {
        submit(pool, job_of(i % 2 ? cancel_own_thread : cancel_own_thread_and_obey, NULL));
        drain(pool);
        WAIT_UNTIL(stats_of(pool).threads_idle == stats_of(pool).threads_live);
        submit(pool, tally_job(&tally));
    }
    thrmgr_destroy(pool);
    assert_tally(&tally, 6, 0);
}

TEST(a_cancel_left_pending_on_a_worker_does_not_cut_its_stop_hook_short) {
    counter_t stops = {0};
    threadpool_t *pool = pool_from((thrmgr_config_t){
        .max_threads = 1, .on_thread_stop = count_after_cancellation_point, .context = &stops});
    submit(pool, job_of(cancel_own_thread, NULL));
    thrmgr_destroy(pool);
    assert_int_equal(counter_get(&stops), 1);
}

typedef struct parent {
    threadpool_t *pool;
    counter_t steps;
} parent_t;

static void wait_for_child_with_cancel_pending(void *arg) {
    parent_t *parent = arg;
    jobgroup_t *group = thrmgr_group_new();
    cancel_own_thread(NULL);
    submit(parent->pool, in_group(group, job_of(count_after_cancellation_point, &parent->steps)));
    EXPECT_EQ(thrmgr_group_wait(group, THRMGR_FOREVER), 0);
    thrmgr_group_release(group);
    counter_add(&parent->steps, 1);
    pthread_testcancel();
}

TEST(a_call_that_runs_a_job_is_no_cancellation_point) {
    for (int queue_max = 1; queue_max <= 2; queue_max++) { /* run by submit, then by the wait */
        parent_t parent = {.pool = pool_new(1, queue_max)};
        submit(parent.pool, job_of(wait_for_child_with_cancel_pending, &parent));
        thrmgr_destroy(parent.pool);
        assert_int_equal(counter_get(&parent.steps), 2);
    }
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
