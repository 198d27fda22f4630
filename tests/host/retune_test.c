/* A process whose CPUs or priority change while it runs. Each test has a child of its own, since
 * such changes cannot always be undone. */
#include <sched.h>
#include <sys/resource.h>

#include "support/support.h"

enum { NOBODY = 65534, NICEST = 19 };

typedef struct scheduling {
    int cpus, policy, nice;
    counter_t reads;
} scheduling_t;

static void read_scheduling(void *arg) {
    scheduling_t *found = arg;
    cpu_set_t cpus;
    EXPECT_EQ(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    found->cpus = CPU_COUNT(&cpus);
    found->policy = sched_getscheduler(0);
    found->nice = getpriority(PRIO_PROCESS, 0);
    counter_add(&found->reads, 1);
}

static scheduling_t own_scheduling(void) {
    scheduling_t found = {0};
    read_scheduling(&found);
    return found;
}

static scheduling_t scheduling_of_a_job(threadpool_t *pool) {
    scheduling_t found = {0};
    submit(pool, job_of(read_scheduling, &found));
    counter_wait(&found.reads, 1);
    return found;
}

static void expect_same(scheduling_t actual, scheduling_t expected) {
    EXPECT_EQ(actual.cpus, expected.cpus);
    EXPECT_EQ(actual.policy, expected.policy);
    EXPECT_EQ(actual.nice, expected.nice);
}

static int chosen_cpu;

static bool demote(pid_t tid) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(chosen_cpu, &one);
    EXPECT_EQ(sched_setaffinity(tid, sizeof one, &one), 0);
    EXPECT_EQ(sched_setscheduler(tid, SCHED_BATCH, &(struct sched_param){0}), 0);
    EXPECT_EQ(setpriority(PRIO_PROCESS, (id_t)tid, NICEST), 0);
    return true;
}

static void in_a_child(thrmgr_fn body, void *arg) {
    chosen_cpu = sched_getcpu();
    if (UNDER_TSAN) skip_because("TSan cannot start threads after a fork");
    assert_int_equal(run_in_child(body, arg), 0);
}

static void make_pool(void *pool) { *(threadpool_t **)pool = pool_new(2, 8); }

typedef enum { BY_MAIN, BY_LIVE_THREAD, BY_EXITED_THREAD, CREATORS } creator_t;

static void demote_every_thread(void *arg) {
    const creator_t creator = *(creator_t *)arg;
    threadpool_t *pool = NULL;
    actor_t other = {0};
    actor_start_thread(&other);
    if (creator == BY_MAIN) make_pool(&pool);
    if (creator != BY_MAIN) actor_do(&other, call_function(make_pool, &pool));
    if (creator == BY_EXITED_THREAD) {
        actor_finish(&other);
        WAIT_UNTIL(!thread_exists(other.tid));
    }
    count_threads(demote);
    expect_same(scheduling_of_a_job(pool), own_scheduling());
    if (creator != BY_EXITED_THREAD) actor_finish(&other);
    thrmgr_destroy(pool);
}

TEST(a_new_worker_stays_within_what_the_operator_has_left_the_process) {
    for (creator_t creator = BY_MAIN; creator < CREATORS; creator++)
        in_a_child(demote_every_thread, &creator);
}

static void demote_the_creator_alone(void *arg) {
    const scheduling_t usual = own_scheduling();
    threadpool_t *pool = pool_new(2, 8);
    gate_t gate = {0};
    (void)arg;
    hold_workers(pool, &gate, 1);
    demote(0);
    const scheduling_t found = scheduling_of_a_job(pool);
    EXPECT_EQ(found.cpus, usual.cpus);
    EXPECT_EQ(found.policy, usual.policy);
    gate_open(&gate);
    thrmgr_destroy(pool);
}

TEST(a_creator_that_demotes_only_itself_leaves_a_running_pool_as_it_was) {
    in_a_child(demote_the_creator_alone, NULL);
}

static void reset_on_fork(void *arg) {
    const struct sched_param lowest = {.sched_priority = 1};
    (void)arg;
    const bool real_time = sched_setscheduler(0, SCHED_RR | SCHED_RESET_ON_FORK, &lowest) == 0;
    if (!real_time)
        EXPECT_EQ(
            sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &(struct sched_param){0}), 0);
    threadpool_t *pool = pool_new(1, 8);
    EXPECT_EQ(scheduling_of_a_job(pool).policy, SCHED_OTHER);
    thrmgr_destroy(pool);
}

TEST(a_worker_does_not_take_a_policy_that_the_kernel_withholds_from_new_threads) {
    in_a_child(reset_on_fork, NULL);
}

typedef struct housekeeper {
    stage_t stage;
    thrmgr_timer_t *timer;
} housekeeper_t;

static void keep_house(void *arg) {
    housekeeper_t *self = arg;
    demote(0);
    self->stage = stage_new(1, 0);
    self->timer = timer_new(self->stage.strand, LONG_MS, 0, do_nothing, NULL);
}

static void use_timers_beside_a_demoted_pool(void *arg) {
    housekeeper_t housekeeper = {0};
    actor_t thread = {0};
    scheduling_t found = {0};
    (void)arg;
    if (geteuid() == 0) assert_int_equal(setuid(NOBODY), 0);
    const stage_t stage = stage_new(1, 0);
    actor_start_thread(&thread);
    actor_begin(&thread, call_function(keep_house, &housekeeper));
    actor_finish(&thread);
    thrmgr_timer_t *timer = timer_new(stage.strand, 0, 0, read_scheduling, &found);
    counter_wait(&found.reads, 1);
    expect_same(found, own_scheduling());
    EXPECT_EQ(thrmgr_timer_destroy(timer), 0);
    EXPECT_EQ(thrmgr_timer_destroy(housekeeper.timer), 0);
    stage_end(housekeeper.stage);
    stage_end(stage);
}

TEST(a_demoted_pools_timer_passes_nothing_to_another_pools_workers) {
    if (UNDER_ASAN)
        skip_because("LeakSanitizer cannot look at a process that has changed its user");
    in_a_child(use_timers_beside_a_demoted_pool, NULL);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
