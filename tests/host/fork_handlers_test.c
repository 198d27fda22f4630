/* A host whose own pthread_atfork handlers take locks and call the library. */
#include "support/support.h"

typedef struct handlers {
    thrmgr_fn prepare, parent, child;
} handlers_t;

/* One set is registered before the library's constructor runs, and one after. */
static handlers_t early, late;
static threadpool_t *pool;

static void call(thrmgr_fn handler) {
    if (handler != NULL) handler(NULL);
}
static void early_prepare(void) { call(early.prepare); }
static void early_parent(void) { call(early.parent); }
static void early_child(void) { call(early.child); }
static void late_prepare(void) { call(late.prepare); }
static void late_parent(void) { call(late.parent); }
static void late_child(void) { call(late.child); }

__attribute__((no_sanitize("address", "thread"))) static void register_early(void) {
    pthread_atfork(early_prepare, early_parent, early_child);
}
__attribute__((section(".preinit_array"), used)) static void (*const first)(void) = register_early;

static void run_a_job(void *arg) {
    counter_t ran = {0};
    (void)arg;
    submit(pool, job_of(counter_job, &ran));
    counter_wait(&ran, 1);
    drain(pool);
}

static void use_pool_and_exit(void *arg) {
    if (pool != NULL) run_a_job(arg);
    thrmgr_destroy(pool);
}

/* Forks from a warm pool, once with the handlers in each position. */
static void fork_with(handlers_t handlers, thrmgr_fn before_fork) {
    handlers_t *const positions[] = {&early, &late};
    if (UNDER_TSAN) skip_because("TSan cannot start threads after a fork");
    for (int i = 0; i < COUNT_OF(positions); i++) {
        pool = pool_new(2, 8);
        run_a_job(NULL);
        call(before_fork);
        *positions[i] = handlers;
        const int status = run_in_child(use_pool_and_exit, NULL);
        *positions[i] = (handlers_t){0};
        assert_int_equal(status, 0);
        use_pool_and_exit(NULL);
    }
}

static pthread_mutex_t hosts_lock = PTHREAD_MUTEX_INITIALIZER;
static counter_t holders, lockers;
static pthread_t holder;

/* It calls the library only once the fork is waiting for its lock. */
static void *call_under_lock(void *arg) {
    pthread_mutex_lock(&hosts_lock);
    counter_wait(&lockers, counter_add(&holders, 1));
    run_a_job(arg);
    EXPECT_EQ(pool_count(), 1);
    pthread_mutex_unlock(&hosts_lock);
    return NULL;
}

static void start_holder(void *arg) {
    assert_int_equal(pthread_create(&holder, NULL, call_under_lock, arg), 0);
    counter_wait(&holders, counter_get(&lockers) + 1);
}

static void lock(void *arg) {
    (void)arg;
    counter_add(&lockers, 1);
    pthread_mutex_lock(&hosts_lock);
    EXPECT_EQ(pthread_join(holder, NULL), 0);
}

static void unlock(void *arg) {
    (void)arg;
    pthread_mutex_unlock(&hosts_lock);
}

TEST(a_handler_may_wait_for_a_lock_under_which_another_thread_submits) {
    fork_with((handlers_t){lock, unlock, unlock}, start_holder);
}

TEST(each_handler_may_submit_and_drain) {
    fork_with((handlers_t){run_a_job, run_a_job, run_a_job}, NULL);
}

static void destroy_pool(void *arg) {
    (void)arg;
    thrmgr_destroy(pool);
    pool = NULL;
}

static void create_pool(void *arg) {
    pool = pool_new(2, 8);
    run_a_job(arg);
}

TEST(handlers_may_destroy_the_pool_before_the_fork_and_make_one_after) {
    fork_with((handlers_t){destroy_pool, create_pool, create_pool}, NULL);
}

TEST(a_pool_that_is_made_during_the_fork_works_in_the_child) {
    fork_with((handlers_t){.prepare = create_pool}, destroy_pool);
}

TEST(a_child_handler_may_destroy_the_pool) { fork_with((handlers_t){.child = destroy_pool}, NULL); }

static jobgroup_t *group;

static void make_group(void *arg) {
    (void)arg;
    thrmgr_group_release(group);
    group = thrmgr_group_new();
}

static void expect_stale_group(void *arg) {
    (void)arg;
    EXPECT_EQ(thrmgr_group_wait(group, THRMGR_FOREVER), ESTALE);
}

TEST(a_child_handler_finds_old_handles_stale) {
    fork_with((handlers_t){.child = expect_stale_group}, make_group);
    thrmgr_group_release(group);
}

int main(int argc, char **argv) {
    if (pthread_atfork(late_prepare, late_parent, late_child) != 0) return EXIT_FAILURE;
    return suite_main(argc, argv);
}
