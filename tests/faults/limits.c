/* The kernel's own limits on address space, threads and descriptors, set in a child process. */
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "faults.h"
#include "stress/footprint.h"

enum { KIB = 1024, MIB = 1024 * KIB, NOBODY = 65534 };

static int limited;
static struct rlimit original;
static bool was_root;

static void set_limit(rlim_t value) {
    EXPECT_EQ(setrlimit(limited, &(struct rlimit){value, original.rlim_max}), 0);
}

static void limit(int resource, rlim_t value) {
    limited = resource;
    EXPECT_EQ(getrlimit(resource, &original), 0);
    set_limit(value);
}

static bool lift_limit(void) {
    set_limit(original.rlim_cur);
    /* For this thread alone: glibc's call can deadlock with another's failing pthread_create. */
    if (was_root) EXPECT_EQ(syscall(SYS_setresuid, 0, 0, 0), 0);
    return met_refusal();
}

static void leave_address_space(long bytes) { limit(RLIMIT_AS, footprint().address_space + bytes); }

static void leave_descriptors(long count) {
    const int lowest_free = open("/dev/null", O_RDONLY | O_CLOEXEC);
    EXPECT_EQ(close(lowest_free), 0);
    limit(RLIMIT_NOFILE, lowest_free + count);
}

static void *return_at_once(void *arg) { return arg; }

/* The limit counts all of a user's threads, so it is found by trial, and holds `count` only while
 * the user's other processes keep still. It does not bind root. */
static void leave_threads(long count) {
    was_root = geteuid() == 0;
    if (was_root) EXPECT_EQ(setresuid(NOBODY, NOBODY, 0), 0);
    rlim_t in_use = 0;
    limit(RLIMIT_NPROC, 1);
    pthread_t thread;
    while (pthread_create(&thread, NULL, return_at_once, NULL) != 0) set_limit(++in_use + 1);
    EXPECT_EQ(pthread_join(thread, NULL), 0);
    set_limit(count == 0 ? 0 : in_use + count);
}

/* Returns how many of the runs met a refusal. */
static int sweep(shortage_t shortage, long most, long step) {
    int felt = 0;
    for (const scenario_t *scenario = first_scenario(); scenario; scenario = scenario->next) {
        for (long left = 0; left <= most; left += step) {
            felt += play_in_shortage(scenario, &shortage, left);
        }
    }
    return felt;
}

static void skip_under_a_sanitizer(void) {
    if (UNDER_TSAN + UNDER_ASAN) skip_because("a sanitizer's runtime dies at such a limit");
}

TEST(every_scenario_survives_a_limit_on_address_space) {
    skip_under_a_sanitizer();
    const shortage_t shortage = {"spare address space of", leave_address_space, lift_limit, ENOMEM};
    assert_true(sweep(shortage, 2 * MIB, 128 * KIB) > 0);
}

TEST(every_scenario_survives_a_limit_on_threads) {
    assert_true(sweep((shortage_t){"spare threads:", leave_threads, lift_limit, ENOMEM}, 3, 1) > 0);
}

TEST(every_scenario_survives_a_limit_on_descriptors) {
    skip_under_a_sanitizer();
    const shortage_t shortage = {"spare descriptors:", leave_descriptors, lift_limit, EMFILE};
    assert_true(sweep(shortage, 4, 1) > 0);
}

static void fill_the_address_space(void *mode) {
    threadpool_t *pool = pool_new(1, THRMGR_QUEUE_LIMIT);
    gate_t gate = {0};
    tally_t tally = {0};
    hold_workers(pool, &gate, 1);
    leave_address_space(4 * MIB);
    int accepted = 0;
    int answer;
    while ((answer = try_submit(pool, tally_job(&tally))) == 0) accepted++;
    EXPECT_EQ(answer, ENOMEM);
    EXPECT(accepted > 0);
    EXPECT_EQ(stats_of(pool).queued_single, accepted);
    const bool discards = *(thrmgr_close_t *)mode == THRMGR_DISCARD;
    EXPECT_EQ(thrmgr_close(pool, *(thrmgr_close_t *)mode), 0);
    gate_open(&gate);
    thrmgr_destroy(pool);
    lift_limit();
    assert_tally(&tally, discards ? 0 : accepted, discards ? accepted : 0);
}

TEST(a_queue_that_fills_the_address_space_can_still_be_run_or_discarded) {
    skip_under_a_sanitizer();
    assert_int_equal(run_in_child(fill_the_address_space, &(thrmgr_close_t){THRMGR_FINISH}), 0);
    assert_int_equal(run_in_child(fill_the_address_space, &(thrmgr_close_t){THRMGR_DISCARD}), 0);
}
