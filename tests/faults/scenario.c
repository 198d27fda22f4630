/* Plays one scenario in one shortage, and judges what it leaves behind. */
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/mman.h>

#include "faults.h"
#include "stress/footprint.h"

/* How long a thread that is on its way out may take to free what it holds. */
enum { SETTLING_MS = 10000 };
/* How long a shortage goes on holding up a callback. */
enum { HOLD_UP_MS = 20 };

int spare_pipe[2];

typedef struct performance {
    const scenario_t *scenario;
    const shortage_t *shortage;
    long amount;
    bool has_ended, was_felt;
} performance_t;

static performance_t *current;
static const scenario_t *scenarios;
static counter_t shortages, refusals;
static __thread int errors_logged;

void add_scenario(scenario_t *scenario) {
    const char *wanted = getenv("SCENARIO");
    if (wanted != NULL && fnmatch(wanted, scenario->name, 0) != 0) return;
    scenario->next = scenarios;
    scenarios = scenario;
}

const scenario_t *first_scenario(void) { return scenarios; }

static void note_error(void *context, int level, const char *message) {
    (void)context;
    errors_logged += level == THRMGR_LOG_ERROR && message[0] != '\0';
}

static int measure_engine(void *context, const struct cl_engine *engine, size_t *used,
                          size_t *total) {
    (void)context;
    (void)engine;
    *used = *total = 1;
    return 0;
}

bool worked(int answer, const char *call, const char *file, int line) {
    if (answer == 0) return true;
    expect_equal(answer, counter_get(&shortages) > 0 ? current->shortage->error : 0, call, file,
                 line);
    expect_equal(errors_logged > 0, true, "the refusal is logged", file, line);
    errors_logged = 0;
    counter_add(&refusals, 1);
    return false;
}

bool met_refusal(void) { return counter_get(&refusals) > 0; }

threadpool_t *try_pool(int max_threads, int queue_max) {
    thrmgr_config_t config = THRMGR_CONFIG_INIT;
    config.name = "a name too long to fit inside a string";
    config.max_threads = max_threads;
    config.queue_max = queue_max;
    config.stack_size = 256 << 10;
    threadpool_t *pool;
    if (!WORKED(thrmgr_create(&config, &pool))) EXPECT(pool == NULL);
    return pool;
}

void try_jobs(threadpool_t *pool, account_t *account, thrmgr_job_t like, int times) {
    thrmgr_job_t job = in_group(like.group, tally_job(&account->tally));
    job.lane = like.lane;
    for (int i = 0; i < times; i++) {
        counter_add(&account->accepted, WORKED(thrmgr_submit(pool, &job, THRMGR_FOREVER)));
    }
}

bool try_to_hold_a_worker(threadpool_t *pool, gate_t *gate) {
    if (!WORKED(thrmgr_run(pool, gate_pass, gate))) return false;
    counter_wait(&gate->arrived, 1);
    return true;
}

static void end_shortage(void) {
    if (current->has_ended) return;
    current->has_ended = true;
    current->was_felt = current->shortage->end();
}

void await_background(counter_t *calls, int count) {
    const double until = now_ms() + HOLD_UP_MS;
    WAIT_UNTIL(counter_get(calls) >= count || now_ms() > until);
    if (counter_get(calls) < count) end_shortage();
    counter_wait(calls, count);
}

static void expect_nothing_left(const scenario_t *scenario, const footprint_t *before) {
    int blocks;
    long threads;
    long descriptors;
    const double until = now_ms() + SETTLING_MS;
    for (;; pause_briefly()) {
        blocks = tracked_blocks() - scenario->kept_blocks;
        const footprint_t now = footprint();
        /* TSan starts a thread of its own with the program's first. */
        threads = now.threads - before->threads - UNDER_TSAN;
        descriptors = now.descriptors - before->descriptors;
        if ((blocks <= 0 && threads <= 0 && descriptors <= 0) || now_ms() > until) break;
    }
    if (blocks > 0) EXPECT_EQ(blocks, 0);
    if (threads > 0) EXPECT_EQ(threads, 0);
    if (descriptors > 0) EXPECT_EQ(descriptors, 0);
}

static void perform(void *arg) {
    performance_t *performance = current = arg;
    EXPECT_EQ(pipe2(spare_pipe, O_NONBLOCK | O_CLOEXEC), 0);
    thrmgr_hooks_t hooks = THRMGR_HOOKS_INIT;
    hooks.log_level = THRMGR_LOG_DEBUG;
    hooks.log = note_error;
    hooks.engine_memory = measure_engine;
    const footprint_t before = footprint();
    track_blocks();

    counter_add(&shortages, 1);
    performance->shortage->begin(performance->amount);
    EXPECT_EQ(thrmgr_set_hooks(&hooks), 0);
    performance->scenario->play();
    end_shortage();
    counter_add(&shortages, -1);

    performance->scenario->play();
    EXPECT_EQ(thrmgr_set_hooks(NULL), 0);
    expect_nothing_left(performance->scenario, &before);
}

bool play_in_shortage(const scenario_t *scenario, const shortage_t *shortage, long amount) {
    performance_t *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(shared != MAP_FAILED);
    *shared = (performance_t){.scenario = scenario, .shortage = shortage, .amount = amount};
    alarm(0); /* a sweep may outlast the watchdog, and each child has its own */
    const int status = run_in_child(perform, shared);
    const bool was_felt = shared->was_felt;
    assert_int_equal(munmap(shared, sizeof *shared), 0);
    if (status != 0) {
        fail_msg("%s with %s %ld: wait status %d", scenario->name, shortage->name, amount, status);
    }
    return was_felt;
}
