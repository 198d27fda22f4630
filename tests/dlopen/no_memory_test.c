/* A C host loads the library with dlopen and uses up its memory. glibc then cannot allocate the
 * thread-local storage of the C++ runtime, and ends the process if the library touches it. */
#include <dlfcn.h>
#include <malloc.h>
#include <sys/resource.h>

#include "support/support.h"

static void *library;
#define API(name) ((__typeof__(thrmgr_##name) *)dlsym(library, "thrmgr_" #name))

/* The pool's only worker is at the gate, so what is submitted piles up. */
static threadpool_t *pool;
static gate_t gate;
static thrmgr_strand_t *strand;
static thrmgr_scheduler_t *scheduler;
static int pipe_ends[2];

static void idle(void *arg) { (void)arg; }
static const thrmgr_job_t idle_job = {.run = idle};

/* From GCC 13 on, the C++ runtime's own exit handler needs memory, and aborts without it. */
static void skip_exit_handlers(int status, void *arg) {
    (void)arg;
    _exit(status);
}

static void load(void) {
    EXPECT(dlopen("libstdc++.so.6", RTLD_NOW | RTLD_NOLOAD) == NULL);
    /* One arena, so that no thread has address space set aside. */
    EXPECT_EQ(mallopt(M_ARENA_MAX, 1), 1);
    library = dlopen(LIBRARY, RTLD_NOW);
    assert_non_null(library);
    EXPECT_EQ(on_exit(skip_exit_handlers, NULL), 0);
    pool = API(new)(1, 3600, THRMGR_QUEUE_LIMIT, idle);
    EXPECT_EQ(API(run)(pool, gate_pass, &gate), 0);
    counter_wait(&gate.arrived, 1);
    EXPECT_EQ(API(strand_create)(pool, NULL, &strand), 0);
    EXPECT_EQ(API(scheduler_create)(pool, &scheduler), 0);
    EXPECT_EQ(pipe(pipe_ends), 0);
}

/* malloc keeps small free blocks by size, so each size is asked for. */
static void use_up_memory(void) {
    static void *volatile block;
    EXPECT_EQ(setrlimit(RLIMIT_AS, &(struct rlimit){0, 0}), 0);
    for (size_t size = 1 << 20; size != 0; size = size > 1024 ? size / 2 : size - 8) {
        do block = malloc(size);
        while (block != NULL);
    }
}

static int idle_step(void *arg) { return arg != NULL; }
static unsigned on_ready(void *arg, int fd, unsigned ready) {
    (void)arg, (void)fd;
    return ready;
}
static void on_stats(void *arg, const char *name, const thrmgr_stats_t *stats) {
    (void)arg, (void)name, (void)stats;
}
static void on_overdue(void *arg, const char *name, const char *file, uint64_t age_ms) {
    (void)arg, (void)name, (void)file, (void)age_ms;
}

static int (*call_under_test)(void);
static counter_t refused;

/* A call may live on what the library has in reserve, but not for ever. */
static void call_until_refused(void *arg) {
    (void)arg;
    int answer = 0;
    for (int calls = 0; answer == 0 && calls < 1000; calls++) {
        use_up_memory();
        answer = call_under_test();
    }
    EXPECT_EQ(answer, ENOMEM);
    counter_add(&refused, 1);
}

static void on_main_thread(void *arg) {
    load();
    call_until_refused(arg);
}

static void in_a_job(void *arg) {
    load();
    EXPECT_EQ(API(run)(API(new)(1, 3600, 1, idle), call_until_refused, arg), 0);
    counter_wait(&refused, 1);
}

#define REFUSES(name, answer)                                    \
    static int make_##name(void) { return answer; }              \
    TEST(name##_answers_enomem) {                                \
        call_under_test = make_##name;                           \
        assert_int_equal(run_in_child(on_main_thread, NULL), 0); \
        assert_int_equal(run_in_child(in_a_job, NULL), 0);       \
    }
#define OUT(type) (&(type *){NULL})

REFUSES(create, API(create)(NULL, OUT(threadpool_t)))
REFUSES(new, API(new)(1, 1, 1, idle) ? 0 : errno)
REFUSES(default, API(default)() ? 0 : errno)
REFUSES(resize_to_the_cpus, API(resize)(pool, 0, 0))
REFUSES(resize_up, API(resize)(pool, 2, 2))
REFUSES(run, API(run)(pool, idle, NULL))
REFUSES(submit, API(submit)(pool, &idle_job, 0))
REFUSES(submit_batch, API(submit_batch)(pool, &idle_job, 1, 0, NULL))
REFUSES(submit_chain, API(submit_chain)(pool, &(thrmgr_step_t){.run = idle_step}, 1, NULL, 0))
REFUSES(dispatch, API(dispatch)(pool, NULL) ? 0 : errno)
REFUSES(group_dispatch, API(group_dispatch)(pool, NULL, NULL, 1) ? 0 : errno)
REFUSES(group_new, API(group_new)() ? 0 : errno)
REFUSES(strand_create, API(strand_create)(pool, NULL, OUT(thrmgr_strand_t)))
REFUSES(strand_submit, API(strand_submit)(strand, &idle_job, 0))
REFUSES(strand_on_shutdown, API(strand_on_shutdown)(strand, idle, NULL))
REFUSES(timer_create, API(timer_create)(strand, LONG_MS, 0, idle, NULL, OUT(thrmgr_timer_t)))
REFUSES(watch_create,
        API(watch_create)(strand, pipe_ends[0], THRMGR_READ, on_ready, NULL, OUT(thrmgr_watch_t)))
static const thrmgr_regular_config_t regular = {
    .size = sizeof regular, .run = idle, .period_ms = 1};
REFUSES(regular_start, API(regular_start)(pool, &regular, OUT(thrmgr_regular_t)))
REFUSES(scheduler_create, API(scheduler_create)(pool, OUT(thrmgr_scheduler_t)))
REFUSES(scheduler_request,
        API(scheduler_request)(scheduler, &(thrmgr_request_t){.work = idle}, 0, NULL))
REFUSES(foreach_stats, API(foreach_stats)(on_stats, NULL))
REFUSES(clamd_format, API(format_stats)(THRMGR_FORMAT_CLAMD, OUT(char)))
REFUSES(prometheus_format, API(format_stats)(THRMGR_FORMAT_PROMETHEUS, OUT(char)))
REFUSES(printstats, API(printstats)(pipe_ends[1], '\n') == 0 ? 0 : errno)
REFUSES(set_watchdog, API(set_watchdog)(pool, LONG_MS, on_overdue, NULL))

static void discard_a_backlog(void *arg) {
    enum { JOBS = 100 };
    counter_t dropped = {0};
    const thrmgr_job_t job = {.run = idle, .arg = &dropped, .drop = counter_job};
    (void)arg;
    load();
    for (int i = 0; i < JOBS; i++) EXPECT_EQ(API(submit)(pool, &job, 0), 0);
    use_up_memory();
    EXPECT_EQ(API(close)(pool, THRMGR_DISCARD), 0);
    EXPECT_EQ(counter_get(&dropped), JOBS);
}

TEST(a_discard_drops_every_job) { assert_int_equal(run_in_child(discard_a_backlog, NULL), 0); }

static void exit_without_memory(void *arg) {
    use_up_memory();
    pthread_exit(arg);
}

static void exit_in_a_job(void *arg) {
    counter_t ran = {0};
    load();
    EXPECT_EQ(API(run)(pool, exit_without_memory, arg), 0);
    EXPECT_EQ(API(run)(pool, counter_job, &ran), 0);
    gate_open(&gate);
    counter_wait(&ran, 1);
}

TEST(a_job_can_exit_its_thread) { assert_int_equal(run_in_child(exit_in_a_job, NULL), 0); }

static void exit_in_done(void *arg, int status) {
    (void)status;
    exit_without_memory(arg);
}

static void *deliver(void *arg) {
    API(scheduler_run)(scheduler);
    return arg;
}

static void exit_in_a_completion(void *arg) {
    const thrmgr_request_t request = {.work = idle, .done = exit_in_done, .arg = &gate};
    pthread_t thread;
    load();
    EXPECT_EQ(API(scheduler_request)(scheduler, &request, 0, NULL), 0);
    EXPECT_EQ(pthread_create(&thread, NULL, deliver, NULL), 0);
    gate_open(&gate);
    EXPECT_EQ(pthread_join(thread, &arg), 0);
    EXPECT(arg == &gate);
}

TEST(a_completion_can_exit_its_thread) {
    assert_int_equal(run_in_child(exit_in_a_completion, NULL), 0);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
