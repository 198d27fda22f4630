/* The watchdog: one report for each job that runs too long. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>

#include "support/support.h"

enum { MOST_REPORTS = 8 };

struct reports {
    counter_t count;
    struct {
        char name[32], file[32];
        uint64_t age_ms;
    } seen[MOST_REPORTS];
};

static void note(void *arg, const char *name, const char *file, uint64_t age_ms) {
    struct reports *reports = arg;
    const int index = counter_get(&reports->count);
    EXPECT(index < MOST_REPORTS);
    if (index >= MOST_REPORTS) return;
    (void)snprintf(reports->seen[index].name, sizeof reports->seen[index].name, "%s", name);
    (void)snprintf(reports->seen[index].file, sizeof reports->seen[index].file, "%s", file);
    reports->seen[index].age_ms = age_ms;
    counter_add(&reports->count, 1);
}

static void scan_at_gate(void *gate) {
    thrmgr_setactivetask("/mail/a", "SCAN");
    gate_pass(gate);
}

TEST(each_stuck_worker_is_reported_once_with_its_task) {
    threadpool_t *pool = pool_new(2, 8);
    struct reports reports = {0};
    gate_t gate = {0};
    submit_times(pool, job_of(scan_at_gate, &gate), 2);
    counter_wait(&gate.arrived, 2);
    assert_int_equal(thrmgr_set_watchdog(pool, 1, note, &reports), 0);
    counter_wait(&reports.count, 2);
    outlast_a_short_timeout();
    assert_int_equal(thrmgr_set_watchdog(pool, 0, NULL, NULL), 0);
    assert_int_equal(counter_get(&reports.count), 2);
    assert_string_equal(reports.seen[1].name, "SCAN");
    assert_string_equal(reports.seen[1].file, "/mail/a");
    gate_open(&gate);
    thrmgr_destroy(pool);
}

TEST(a_report_never_comes_before_the_limit_and_the_next_job_gets_its_own) {
    threadpool_t *pool = pool_new(1, 8);
    struct reports reports = {0};
    gate_t gates[2] = {0};
    assert_int_equal(thrmgr_set_watchdog(pool, SHORT_MS, note, &reports), 0);
    for (int i = 0; i < COUNT_OF(gates); ++i) {
        const double before = now_ms();
        submit(pool, job_of(gate_pass, &gates[i]));
        counter_wait(&reports.count, i + 1);
        assert_true(now_ms() - before >= SHORT_MS);
        assert_true(reports.seen[i].age_ms >= SHORT_MS);
        assert_string_equal(reports.seen[i].name, "");
        gate_open(&gates[i]);
    }
    thrmgr_destroy(pool);
}

TEST(jobs_within_the_limit_and_idle_workers_are_not_reported) {
    threadpool_t *pool = pool_new(2, 8);
    struct reports reports = {0};
    assert_int_equal(thrmgr_set_watchdog(pool, LONG_MS, note, &reports), 0);
    submit_times(pool, job_of(do_nothing, NULL), 1000);
    drain(pool);
    assert_int_equal(thrmgr_set_watchdog(pool, 1, note, &reports), 0);
    outlast_a_short_timeout();
    thrmgr_destroy(pool);
    assert_int_equal(counter_get(&reports.count), 0);
}

struct family {
    threadpool_t *pool;
    gate_t before, child, after;
};

static void parent(void *arg) {
    struct family *family = arg;
    jobgroup_t *group = thrmgr_group_new();
    gate_pass(&family->before);
    submit(family->pool, in_group(group, job_of(gate_pass, &family->child)));
    EXPECT_EQ(thrmgr_group_wait(group, THRMGR_FOREVER), 0);
    thrmgr_group_release(group);
    gate_pass(&family->after);
}

TEST(a_parent_is_not_reported_again_after_its_child) {
    struct family family = {.pool = pool_new(1, 8)};
    struct reports reports = {0};
    assert_int_equal(thrmgr_set_watchdog(family.pool, 1, note, &reports), 0);
    submit(family.pool, job_of(parent, &family));
    counter_wait(&reports.count, 1);
    gate_open(&family.before);
    counter_wait(&reports.count, 2);
    gate_open(&family.child);
    counter_wait(&family.after.arrived, 1);
    outlast_a_short_timeout();
    assert_int_equal(counter_get(&reports.count), 2);
    gate_open(&family.after);
    thrmgr_destroy(family.pool);
}

struct rescue {
    threadpool_t *pool;
    gate_t gate;
    counter_t done;
};

static void rescue_and_destroy(void *arg, const char *name, const char *file, uint64_t age_ms) {
    (void)name, (void)file, (void)age_ms;
    struct rescue *rescue = arg;
    counter_wait(&rescue->done, 1);
    gate_open(&rescue->gate);
    thrmgr_destroy(rescue->pool);
    counter_add(&rescue->done, 1);
}

TEST(a_report_may_destroy_the_pool) {
    static struct rescue rescue;
    rescue.pool = pool_new(1, 8);
    hold_workers(rescue.pool, &rescue.gate, 1);
    assert_int_equal(thrmgr_set_watchdog(rescue.pool, 1, rescue_and_destroy, &rescue), 0);
    counter_add(&rescue.done, 1);
    counter_wait(&rescue.done, 2);
    assert_int_equal(pool_count(), 0);
}

TEST(bad_arguments_are_refused) {
    threadpool_t *pool = pool_new(1, 8);
    assert_int_equal(thrmgr_set_watchdog(NULL, 1, note, NULL), EINVAL);
    assert_int_equal(thrmgr_set_watchdog(pool, 0, note, NULL), EINVAL);
    thrmgr_destroy(pool);
}

typedef struct straggler {
    threadpool_t *pool;
    pthread_key_t key;
    gate_t job, destructor;
    counter_t finished;
} straggler_t;

static void create_a_pool_late(void *arg) {
    straggler_t *self = arg;
    gate_pass(&self->destructor);
    thrmgr_destroy(pool_new(1, 8));
    counter_add(&self->finished, 1);
}

static void leave_a_destructor(void *arg, const char *name, const char *file, uint64_t age_ms) {
    straggler_t *self = arg;
    (void)name, (void)file, (void)age_ms;
    EXPECT_EQ(pthread_setspecific(self->key, self), 0);
    EXPECT_EQ(thrmgr_set_watchdog(self->pool, 0, NULL, NULL), 0);
}

/* The new pool takes its signal mask from the old one's creator. ASan and Valgrind see from where.
 */
TEST(a_thread_local_destructor_that_outlasts_the_pool_can_create_another) {
    straggler_t self = {.pool = pool_new(1, 8)};
    assert_int_equal(pthread_key_create(&self.key, create_a_pool_late), 0);
    hold_workers(self.pool, &self.job, 1);
    assert_int_equal(thrmgr_set_watchdog(self.pool, 1, leave_a_destructor, &self), 0);
    counter_wait(&self.destructor.arrived, 1);
    gate_open(&self.job);
    thrmgr_destroy(self.pool);
    gate_open(&self.destructor);
    counter_wait(&self.finished, 1);
    assert_int_equal(pthread_key_delete(self.key), 0);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
