/* The background thread's life, and strands and their sources after a fork or without threads. */
#include "support/support.h"

#include <dirent.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

static counter_t shortage, refusals;

int pthread_create(pthread_t *newthread, const pthread_attr_t *attr, void *(*start_routine)(void *),
                   void *arg) {
    __typeof__(pthread_create) *create = hidden_definition("pthread_create");
    if (counter_get(&shortage) == 0) return create(newthread, attr, start_routine, arg);
    counter_add(&refusals, 1);
    return EAGAIN;
}

/* Stops a worker in the middle of polling. `then` stands for the log hook, which may run there. */
typedef struct trap {
    gate_t gate;
    thrmgr_job_t then;
    counter_t calls, done;
} trap_t;

static _Thread_local trap_t *own_trap;

int epoll_wait(int epfd, struct epoll_event *events, int maxevents, int timeout) {
    trap_t *trap = own_trap;
    if (trap && counter_get(&trap->gate.arrived) == 0) {
        gate_pass(&trap->gate);
        if (trap->then.run) trap->then.run(trap->then.arg);
        counter_add(&trap->done, 1);
    }
    const int count = epoll_pwait(epfd, events, maxevents, timeout, NULL);
    if (trap) EXPECT(count >= 0 || errno == EINTR);
    return count;
}

/* Reads the number that follows `label` in the status of the background thread; -1 if it is gone.
 */
static long background_status(const char *label) {
    DIR *tasks = opendir("/proc/self/task");
    long value = -1;
    for (const struct dirent *task = NULL; (task = readdir(tasks)) != NULL;) {
        char text[4096] = "";
        (void)snprintf(text, sizeof text, "/proc/self/task/%s/status", task->d_name);
        FILE *file = fopen(text, "r");
        if (!file) continue;
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        (void)fclose(file);
        const char *found = strstr(text, label);
        if (found && strstr(text, "thrmgr-events")) value = strtol(found + strlen(label), NULL, 10);
    }
    closedir(tasks);
    return value;
}

static pid_t background_tid(void) { return (pid_t)background_status("\nPid:"); }

static int lowest_free_descriptor(void) {
    const int fd = dup(STDERR_FILENO);
    close(fd);
    return fd;
}

static void use_a_timer(thrmgr_strand_t *strand) {
    counter_t fired = {0};
    thrmgr_timer_t *timer = timer_new(strand, 1, 0, counter_job, &fired);
    counter_wait(&fired, 1);
    EXPECT_EQ(thrmgr_timer_destroy(timer), 0);
}

static unsigned count_and_pause(void *counter, int fd, unsigned ready) {
    (void)fd;
    EXPECT(ready != 0);
    counter_add(counter, 1);
    return 0;
}

static thrmgr_regular_config_t counting_rounds(counter_t *calls) {
    return (thrmgr_regular_config_t){.size = sizeof(thrmgr_regular_config_t),
                                     .run = counter_job,
                                     .on_stop = counter_job,
                                     .arg = calls,
                                     .period_ms = -1};
}

TEST(a_pools_thread_starts_on_first_use_and_leaves_with_that_pool) {
    const int descriptor = lowest_free_descriptor();
    const stage_t stages[] = {stage_new(1, 0), stage_new(1, 0)};
    assert_int_equal(background_tid(), -1);
    thrmgr_timer_t *timer = timer_new(stages[0].strand, LONG_MS, 0, do_nothing, NULL);
    use_a_timer(stages[0].strand);
    const pid_t tid = background_tid();
    use_a_timer(stages[1].strand);
    stage_end(stages[1]);
    WAIT_UNTIL(count_threads(is_events_thread) == 1);
    use_a_timer(stages[0].strand);
    assert_true(tid > 0 && background_tid() == tid);
    stage_end(stages[0]);
    assert_int_equal(lowest_free_descriptor(), descriptor);
    WAIT_UNTIL(!thread_exists(tid));
    assert_int_equal(thrmgr_timer_destroy(timer), 0);
}

TEST(an_unused_thread_retires_by_itself_and_comes_back) {
    const stage_t stage = stage_new(1, 0);
    use_a_timer(stage.strand);
    WAIT_UNTIL(background_tid() == -1);
    use_a_timer(stage.strand);
    stage_end(stage);
}

static unsigned set_trap(void *trap, int fd, unsigned ready) {
    own_trap = trap;
    return count_and_pause(&own_trap->calls, fd, ready);
}

/* Returns a stage whose only worker stands in the trap, with no watch left. */
static stage_t trap_a_polling_worker(trap_t *trap) {
    enum { WATCHES = 32, MOST_ROUNDS = 1000 };
    const stage_t stage = stage_new(1, 0);
    const counter_t *caught = &trap->gate.arrived;
    thrmgr_watch_t *watches[WATCHES];
    int fds[WATCHES];
    for (int i = 0; i < WATCHES; i++) {
        fds[i] = eventfd(0, EFD_NONBLOCK);
        EXPECT_EQ(thrmgr_watch_create(stage.strand, fds[i], 0, set_trap, trap, &watches[i]), 0);
    }
    for (int round = 1; round <= MOST_ROUNDS && !counter_get(caught); round++) {
        for (int i = 0; i < WATCHES; i++) EXPECT_EQ(thrmgr_watch_set(watches[i], THRMGR_WRITE), 0);
        WAIT_UNTIL(counter_get(&trap->calls) == round * WATCHES || counter_get(caught));
    }
    for (int i = 0; i < WATCHES; i++) {
        EXPECT_EQ(thrmgr_watch_destroy(watches[i]), 0);
        close(fds[i]);
    }
    if (!counter_get(caught)) {
        gate_open(&trap->gate);
        stage_end(stage);
        if (trap->then.run && !counter_get(&trap->done)) trap->then.run(trap->then.arg);
        skip_because("reports come too slowly here for a worker to poll");
    }
    return stage;
}

TEST(a_destroy_joins_the_thread_although_a_worker_is_polling) {
    const int descriptor = lowest_free_descriptor();
    trap_t trap = {0};
    actor_t destroyer = {0};
    const stage_t stage = trap_a_polling_worker(&trap);
    thrmgr_strand_release(stage.strand);
    actor_start_thread(&destroyer);
    actor_block_in(&destroyer, call_destroy(stage.pool));
    gate_open(&trap.gate);
    actor_finish(&destroyer);
    assert_int_equal(lowest_free_descriptor(), descriptor);
}

static void destroy_a_pool_and_make_a_timer(void *arg) {
    (void)arg;
    const stage_t stage = stage_new(1, 0);
    thrmgr_destroy(pool_new(1, 0));
    use_a_timer(stage.strand);
    stage_end(stage);
}

TEST(a_polling_worker_never_waits_for_the_thread_that_waits_for_it) {
    trap_t trap = {.then = job_of(destroy_a_pool_and_make_a_timer, NULL)};
    const stage_t stage = trap_a_polling_worker(&trap);
    gate_open(&trap.gate);
    counter_wait(&trap.done, 1);
    stage_end(stage);
}

TEST(the_thread_does_not_wake_while_nothing_is_due) {
    const stage_t stage = stage_new(1, 0);
    gate_t gate = {0};
    thrmgr_timer_t *far = timer_new(stage.strand, LONG_MS, 0, do_nothing, NULL);
    thrmgr_timer_t *stuck = timer_new(stage.strand, 0, 1, gate_pass, &gate);
    counter_wait(&gate.arrived, 1);
    outlast_a_short_timeout();
    await_background_thread();
    const long before = background_status("\nvoluntary_ctxt_switches:");
    for (int i = 1; i <= 5; i++) {
        assert_int_equal(thrmgr_timer_set(far, LONG_MS + i, 0), 0);
        outlast_a_short_timeout();
    }
    /* It may have been on its way to sleep. */
    assert_in_range(background_status("\nvoluntary_ctxt_switches:"), before, before + 3);
    gate_open(&gate);
    assert_int_equal(thrmgr_timer_destroy(far), 0);
    assert_int_equal(thrmgr_timer_destroy(stuck), 0);
    stage_end(stage);
}

typedef struct handles {
    stage_t stage;
    int pipe[2];
    thrmgr_watch_t *watch;
    thrmgr_timer_t *timer;
    thrmgr_regular_t *regular;
    counter_t calls;
} handles_t;

/* Makes one of each. Only the regular job is due: for one round. */
static void open_handles(handles_t *all) {
    const thrmgr_regular_config_t config = counting_rounds(&all->calls);
    EXPECT_EQ(pipe(all->pipe), 0);
    EXPECT_EQ(thrmgr_watch_create(all->stage.strand, all->pipe[0], THRMGR_READ, count_and_pause,
                                  &all->calls, &all->watch),
              0);
    all->timer = timer_new(all->stage.strand, LONG_MS, 0, counter_job, &all->calls);
    EXPECT_EQ(thrmgr_regular_start(all->stage.pool, &config, &all->regular), 0);
    counter_wait(&all->calls, 1);
}

static void make_each_due(handles_t *all) {
    EXPECT_EQ(write(all->pipe[1], "x", 1), 1);
    EXPECT_EQ(thrmgr_timer_set(all->timer, 0, 0), 0);
    thrmgr_regular_wake(all->regular);
}

static void close_handles(handles_t *all) {
    EXPECT_EQ(thrmgr_watch_destroy(all->watch), 0);
    EXPECT_EQ(thrmgr_timer_destroy(all->timer), 0);
    EXPECT_EQ(thrmgr_regular_stop(all->regular), 0);
    stage_end(all->stage);
    close(all->pipe[0]);
    close(all->pipe[1]);
}

static void check_child(void *arg) {
    handles_t *stale = arg;
    thrmgr_strand_t *strand = stale->stage.strand;
    thrmgr_timer_t *timer = NULL;
    assert_int_equal(try_post(strand, job_of(counter_job, &stale->calls)), ESTALE);
    assert_int_equal(thrmgr_strand_on_shutdown(strand, do_nothing, NULL), ESTALE);
    assert_int_equal(thrmgr_timer_create(strand, 0, 0, do_nothing, NULL, &timer), ESTALE);
    assert_int_equal(thrmgr_timer_set(stale->timer, 0, 0), ESTALE);
    assert_int_equal(thrmgr_watch_set(stale->watch, THRMGR_READ), ESTALE);
    assert_int_equal(thrmgr_strand_purge(strand, NULL, NULL), 0);
    thrmgr_regular_wake(stale->regular);
    if (!UNDER_TSAN) { /* which starts no thread in the child of a threaded process */
        thrmgr_strand_t *fresh = strand_new(stale->stage.pool, 0);
        use_a_timer(fresh);
        thrmgr_strand_release(fresh);
    }
    close_handles(stale);
    assert_int_equal(counter_get(&stale->calls), 1);
}

TEST(after_a_fork_old_handles_are_stale_new_ones_work_and_the_parent_carries_on) {
    handles_t all = {.stage = stage_new(1, 0)};
    gate_t gate = {0};
    open_handles(&all);
    await_background_thread();
    hold_strand(all.stage.strand, &gate);
    post(all.stage.strand, job_of(counter_job, &all.calls));
    assert_int_equal(run_in_child(check_child, &all), 0);
    gate_open(&gate);
    make_each_due(&all);
    counter_wait(&all.calls, 5);
    close_handles(&all);
}

TEST(with_no_thread_to_be_had_new_work_is_refused_and_handlers_still_run) {
    const stage_t stage = stage_new(1, 0);
    tally_t tally = {0};
    counter_t handled = {0};
    const thrmgr_regular_config_t config = counting_rounds(&tally.ran);
    thrmgr_regular_t *regular = NULL;
    thrmgr_timer_t *timer = NULL;
    counter_add(&shortage, 1);
    assert_int_equal(thrmgr_timer_create(stage.strand, 0, 0, do_nothing, NULL, &timer), ENOMEM);
    counter_add(&shortage, -1);
    timer = timer_new(stage.strand, -1, 0, do_nothing, NULL);
    counter_add(&shortage, 1);
    capture_logs(THRMGR_LOG_ERROR);
    assert_int_equal(try_post(stage.strand, tally_job(&tally)), ENOMEM);
    assert_true(captured("thread"));
    assert_int_equal(thrmgr_regular_start(stage.pool, &config, &regular), ENOMEM);
    assert_null(regular);
    assert_int_equal(thrmgr_strand_on_shutdown(stage.strand, counter_job, &handled), 0);
    stage_end(stage);
    counter_add(&shortage, -1);
    assert_int_equal(counter_get(&handled), 1);
    assert_tally(&tally, 0, 0);
    assert_int_equal(thrmgr_timer_destroy(timer), 0);
}

TEST(callbacks_that_come_due_with_no_thread_to_be_had_run_once_there_is_one) {
    threadpool_t *pool = pool_from((thrmgr_config_t){.max_threads = 1, .idle_timeout_ms = 1});
    handles_t all = {.stage = {pool, strand_new(pool, 0)}};
    open_handles(&all);
    WAIT_UNTIL(stats_of(pool).threads_live == 0);
    counter_add(&shortage, 1);
    const int before = counter_get(&refusals);
    make_each_due(&all);
    counter_wait(&refusals, before + 6);
    counter_add(&shortage, -1);
    counter_wait(&all.calls, 4);
    WAIT_UNTIL(stats_of(pool).threads_live == 0);
    counter_add(&shortage, 1);
    close_handles(&all);
    counter_add(&shortage, -1);
    assert_int_equal(counter_get(&all.calls), 5);
}

TEST(with_no_descriptor_to_be_had_a_timer_is_refused) {
    const stage_t stage = stage_new(1, 0);
    thrmgr_timer_t *timer = NULL;
    struct rlimit usual;
    const int descriptor = lowest_free_descriptor();
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    capture_logs(THRMGR_LOG_ERROR);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptor + 1, usual.rlim_max}), 0);
    const int result = thrmgr_timer_create(stage.strand, 0, 0, do_nothing, NULL, &timer);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_int_equal(result, EMFILE);
    assert_true(captured("descriptors"));
    assert_int_equal(lowest_free_descriptor(), descriptor);
    use_a_timer(stage.strand);
    stage_end(stage);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
