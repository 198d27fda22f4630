/* Each feature runs in a child, under a filter that kills on any system call that the docs do not
 * list for it. `strace -f build/tests/seccomp_test` shows which call that was. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "filter.h"
#include "support/support.h"

/* Shared with the children, which cannot print. */
static struct {
    char uncalled[sizeof FUNCTIONS + 2]; /* the public functions, with a space on each side */
    int failed_line;
} * outcome;

static void cross_out(const char *spaced_name) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    char *found = strstr(outcome->uncalled, spaced_name);
    if (found != NULL) memset(found, ' ', strlen(spaced_name));
    pthread_mutex_unlock(&mutex);
}
#define API(name) (cross_out(" thrmgr_" #name " "), thrmgr_##name)

static void check(bool holds, int line) {
    if (holds) return;
    outcome->failed_line = line;
    _exit(EXIT_FAILURE);
}
#define CHECK(condition) check(condition, __LINE__)
#define OK(call) CHECK((call) == 0)

/* Opened before the filter, as a host would. */
static int stream[2], datagrams[2], hung_up_pipe[2], open_pipe[2], broken_pipe[2], terminal;

static void open_descriptors(void) {
    OK(socketpair(AF_UNIX, SOCK_STREAM, 0, stream));
    OK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, datagrams));
    OK(pipe(hung_up_pipe) | pipe(open_pipe) | pipe(broken_pipe));
    CHECK(write(stream[1], "x", 1) == 1 && write(hung_up_pipe[1], "x", 1) == 1);
    OK(shutdown(stream[1], SHUT_WR) | close(datagrams[1]) | close(hung_up_pipe[1]));
    OK(close(broken_pipe[0]));
    const int master = posix_openpt(O_RDWR | O_NOCTTY);
    OK(unlockpt(master));
    terminal = open(ptsname(master), O_RDWR | O_NOCTTY);
    CHECK(terminal >= 0);
}

static threadpool_t *brief_pool(int max_threads, int queue_max) {
    thrmgr_config_t config = THRMGR_CONFIG_INIT;
    threadpool_t *pool = NULL;
    config.max_threads = max_threads;
    config.queue_max = queue_max;
    config.idle_timeout_ms = 1;
    OK(API(create)(&config, &pool));
    return pool;
}

static void await_reaping(threadpool_t *pool) {
    thrmgr_stats_t stats = THRMGR_STATS_INIT;
    do {
        sched_yield();
        OK(API(get_stats)(pool, &stats));
    } while (stats.threads_live != 0);
}

static void run_and_wait(threadpool_t *pool) {
    counter_t ran = {0};
    OK(API(run)(pool, counter_job, &ran));
    counter_wait(&ran, 1);
}

static int step(void *arg) { return arg != NULL; }

/* A wait inside a job looks at how much stack is left. */
static void fork_and_join(void *pool) {
    jobgroup_t *group = API(group_new)();
    OK(API(submit_chain)(pool, &(thrmgr_step_t){.run = step}, 1, group, THRMGR_FOREVER));
    OK(API(group_wait)(group, THRMGR_FOREVER));
    CHECK(!API(cancelled)());
    API(group_terminate)(group);
    CHECK(API(group_need_terminate)(group));
    API(group_release)(group);
}

static void jobs(void) {
    const thrmgr_job_t batch[] = {{.run = do_nothing}, {.run = do_nothing}};
    threadpool_t *pool = brief_pool(2, 2);
    gate_t gate = {0};
    CHECK(strcmp(API(version)(), THRMGR_VERSION) == 0);
    for (int i = 0; i < 2; i++) OK(API(run)(pool, gate_pass, &gate));
    counter_wait(&gate.arrived, 2);
    CHECK(API(submit)(pool, batch, SHORT_MS) == ETIMEDOUT);
    gate_open(&gate);
    for (int i = 0; i < 1000; i++) OK(API(submit_batch)(pool, batch, 2, THRMGR_FOREVER, NULL));
    await_reaping(pool);
    OK(API(run)(pool, fork_and_join, pool));
    OK(API(run)(pool, pthread_exit, NULL));
    OK(API(drain)(pool, THRMGR_FOREVER));
    OK(API(exclusive_begin)(pool, THRMGR_FOREVER));
    OK(API(exclusive_end)(pool));
    OK(API(resize)(pool, 1, 0));
    OK(API(close)(pool, THRMGR_DISCARD));
    API(destroy)(pool);
    run_and_wait(API(default)());
}

static void classic_job(void *group) {
    API(setactivetask)("file", "SCAN");
    API(setactiveengine)(NULL);
    if (group != NULL) API(group_finished)(group, EXIT_OK);
}

static void classic(void) {
    threadpool_t *pool = API(new)(2, 0, 4, classic_job);
    jobgroup_t *group = API(group_new)();
    unsigned ok = 0;
    CHECK(API(dispatch)(pool, NULL) && API(group_dispatch)(pool, group, group, 1));
    API(group_waitforall)(group, &ok, NULL, NULL);
    CHECK(ok == 1);
    API(wait_for_threads)(pool);
    API(destroy)(pool);
}

static stage_t open_stage(void) {
    stage_t stage = {.pool = brief_pool(2, 8)};
    OK(API(strand_create)(stage.pool, NULL, &stage.strand));
    return stage;
}

static void strands(void) {
    const stage_t stage = open_stage();
    gate_t gate = {0};
    OK(API(strand_submit)(stage.strand, &(thrmgr_job_t){.run = gate_pass, .arg = &gate}, 0));
    OK(API(strand_submit)(stage.strand, &(thrmgr_job_t){.run = do_nothing}, 0));
    CHECK(API(strand_purge)(stage.strand, do_nothing, NULL) == 1);
    OK(API(strand_on_shutdown)(stage.strand, do_nothing, NULL));
    gate_open(&gate);
    API(strand_retain)(stage.strand);
    API(strand_shutdown)(stage.strand);
    API(strand_release)(stage.strand);
    stage_end(stage);
}

static void on_log(void *count, int level, const char *message) {
    (void)level, (void)message;
    counter_job(count);
}
static void on_stats(void *arg, const char *name, const thrmgr_stats_t *stats) {
    (void)arg, (void)name, (void)stats;
}
static void on_overdue(void *gate, const char *name, const char *file, uint64_t age_ms) {
    (void)name, (void)file, (void)age_ms;
    gate_open(gate);
}

static void monitoring(void) {
    static counter_t logged;
    thrmgr_hooks_t hooks = THRMGR_HOOKS_INIT;
    gate_t gate = {0};
    hooks.log = on_log;
    hooks.log_level = THRMGR_LOG_DEBUG;
    hooks.context = &logged;
    OK(API(set_hooks)(&hooks));
    threadpool_t *pool = brief_pool(1, 8);
    counter_wait(&logged, 1);
    OK(API(run)(pool, gate_pass, &gate));
    OK(API(foreach_stats)(on_stats, NULL));
    for (thrmgr_format_t format = 0; format <= THRMGR_FORMAT_PROMETHEUS; format++) {
        char *text = NULL;
        OK(API(format_stats)(format, &text));
        free(text);
    }
    OK(API(set_watchdog)(pool, 1, on_overdue, &gate));
    API(destroy)(pool);
}

static void *create_pool(void *pool) {
    *(threadpool_t **)pool = brief_pool(1, 8);
    return NULL;
}

static void forks(void) {
    threadpool_t *pool = brief_pool(1, 8);
    int status = -1;
    run_and_wait(pool);
    const pid_t child = fork();
    run_and_wait(pool);
    if (child == 0) _exit(EXIT_SUCCESS);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void timers(void) {
    const stage_t stage = open_stage();
    counter_t ticks = {0};
    thrmgr_timer_t *timer = NULL;
    OK(API(timer_create)(stage.strand, 1, 1, counter_job, &ticks, &timer));
    counter_wait(&ticks, 3);
    /* The library has to get its thread out of a wait on descriptors that are gone. */
    OK(API(timer_set)(timer, LONG_MS, 0));
    await_reaping(stage.pool);
    for (int fd = terminal + 1; fd < terminal + 8; fd++) close(fd);
    const int so_far = counter_get(&ticks);
    OK(API(timer_set)(timer, 1, 0));
    counter_wait(&ticks, so_far + 1);
    OK(API(timer_destroy)(timer));

    counter_t runs = {0};
    thrmgr_regular_config_t config = THRMGR_REGULAR_CONFIG_INIT;
    thrmgr_regular_t *regular = NULL;
    config.run = counter_job;
    config.arg = &runs;
    config.period_ms = 1;
    OK(API(regular_start)(stage.pool, &config, &regular));
    API(regular_wake)(regular);
    counter_wait(&runs, 3);
    OK(API(regular_stop)(regular));
    stage_end(stage);
}

static unsigned read_to_the_end(void *ends, int fd, unsigned ready) {
    char byte = 0;
    if ((ready & THRMGR_READ) != 0 && read(fd, &byte, 1) > 0) return THRMGR_READ;
    counter_job(ends);
    return 0;
}

static void watches(void) {
    const stage_t stage = open_stage();
    const int inputs[] = {stream[0], datagrams[0], hung_up_pipe[0]};
    for (int i = 0; i < COUNT_OF(inputs); i++) {
        counter_t ends = {0};
        thrmgr_watch_t *watch = NULL;
        OK(API(watch_create)(stage.strand, inputs[i], 0, read_to_the_end, &ends, &watch));
        OK(API(watch_set)(watch, THRMGR_READ));
        counter_wait(&ends, 1);
        OK(API(watch_destroy)(watch));
    }
    stage_end(stage);
}

static void stop_scheduler(void *scheduler, int status) {
    OK(status);
    API(scheduler_stop)(scheduler);
}

static void schedulers(void) {
    threadpool_t *pool = brief_pool(2, 8);
    thrmgr_scheduler_t *scheduler = NULL;
    uint64_t id = 0;
    OK(API(scheduler_create)(pool, &scheduler));
    const thrmgr_request_t request = {.work = do_nothing, .done = stop_scheduler, .arg = scheduler};
    OK(API(scheduler_request)(scheduler, &request, THRMGR_FOREVER, &id));
    OK(API(scheduler_run)(scheduler));
    CHECK(API(scheduler_cancel)(scheduler, id) == ENOENT);
    CHECK(API(scheduler_fd)(scheduler) >= 0);
    OK(API(scheduler_request)(scheduler, &request, THRMGR_FOREVER, NULL));
    OK(API(drain)(pool, THRMGR_FOREVER));
    CHECK(API(scheduler_poll)(scheduler) == 1);
    OK(API(scheduler_destroy)(scheduler));
    OK(API(scheduler_create)(pool, &scheduler));
    API(scheduler_release)(scheduler);
    API(destroy)(pool);
}

static void printing(void) {
    OK(API(printstats)(stream[0], '\n'));
    OK(API(printstats)(terminal, '\n'));
    CHECK(API(printstats)(broken_pipe[1], '\n') == -1 && errno == EPIPE);
    /* A full pipe makes it wait. */
    while (API(printstats)(open_pipe[1], '\n') == 0) continue;
    CHECK(errno == ETIMEDOUT);
}

/* The main thread starts the worker, which then has to lower itself to this thread's level. */
static void *create_demoted_pool(void *pool) {
    pin_to_one_cpu();
    OK(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}));
    OK(setpriority(PRIO_PROCESS, 0, 19));
    return create_pool(pool);
}

static void use_pool_from(void *(*creator)(void *)) {
    threadpool_t *pool = NULL;
    pthread_t thread;
    OK(pthread_create(&thread, NULL, creator, &pool));
    OK(pthread_join(thread, NULL));
    run_and_wait(pool);
    API(destroy)(pool);
}

static void same_scheduling(void) { use_pool_from(create_pool); }
static void other_scheduling(void) { use_pool_from(create_demoted_pool); }

typedef struct feature {
    const char *name;
    void (*use)(void);
    const char *row; /* beside the first */
} feature_t;

static void use_under_filter(void *arg) {
    const feature_t *feature = arg;
    OK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
    open_descriptors();
    allow_row("Always");
    if (feature->row != NULL) allow_row(feature->row);
    allow_call(SYS_exit_group); /* these two are the test's own */
    allow_call(SYS_wait4);
    install_filter();
    feature->use();
    _exit(EXIT_SUCCESS);
}

#define FEATURE(use, row) \
    { #use, use, row }
static feature_t features[] = {FEATURE(jobs, NULL),
                               FEATURE(classic, NULL),
                               FEATURE(strands, NULL),
                               FEATURE(monitoring, NULL),
                               FEATURE(forks, NULL),
                               FEATURE(same_scheduling, NULL),
                               FEATURE(timers, "Timers"),
                               FEATURE(watches, "Watches"),
                               FEATURE(schedulers, "Schedulers"),
                               FEATURE(printing, "Printing"),
                               FEATURE(other_scheduling, "Scheduling differs")};

TEST(every_function_keeps_to_the_documented_system_calls) {
    strcpy(outcome->uncalled, " " FUNCTIONS " "); // NOLINT(*insecureAPI.strcpy): sized for it
    for (int i = 0; i < COUNT_OF(features); i++) {
        const int status = run_in_child(use_under_filter, &features[i]);
        if (WIFSIGNALED(status)) fail_msg("%s: %s", features[i].name, strsignal(WTERMSIG(status)));
        if (status != 0) fail_msg("%s: line %d", features[i].name, outcome->failed_line);
    }
    assert_string_equal(outcome->uncalled + strspn(outcome->uncalled, " "), "");
}

static void *create_pool_without_prctl(void *pool) {
    refuse_call(SYS_prctl);
    return create_pool(pool);
}

static void expect_slack(void *slack) { EXPECT_EQ(prctl(PR_GET_TIMERSLACK), *(int *)slack); }

TEST(a_refused_call_is_not_taken_for_the_creators_timer_slack) {
    int usual = prctl(PR_GET_TIMERSLACK);
    threadpool_t *pool = NULL;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, create_pool_without_prctl, &pool), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    submit(pool, job_of(expect_slack, &usual));
    thrmgr_destroy(pool);
}

TEST(a_feature_is_killed_without_its_row) {
    for (int i = 0; i < COUNT_OF(features); i++) {
        if (features[i].row == NULL) continue;
        const int status = run_in_child(use_under_filter, &(feature_t){.use = features[i].use});
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS);
    }
}

int main(int argc, char **argv) {
    outcome =
        mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return outcome != MAP_FAILED ? suite_main(argc, argv) : EXIT_FAILURE;
}
