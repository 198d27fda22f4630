/* The default pool, and leaving the process with pools at work. The default pool lasts as long as
 * its process, so each test has a child of its own. */
#include "support/support.h"

static void fetch_default(void *pool) { *(threadpool_t **)pool = thrmgr_default(); }

static void race_for_first_use(void *arg) {
    actor_t racers[8] = {0};
    threadpool_t *pools[COUNT_OF(racers)] = {0};
    (void)arg;
    assert_int_equal(pool_count(), 0);
    for (int i = 0; i < COUNT_OF(racers); i++) actor_start_thread(&racers[i]);
    for (int i = 0; i < COUNT_OF(racers); i++)
        actor_begin(&racers[i], call_function(fetch_default, &pools[i]));
    for (int i = 0; i < COUNT_OF(racers); i++) {
        actor_finish(&racers[i]);
        assert_non_null(pools[i]);
        assert_ptr_equal(pools[i], thrmgr_default());
    }
    assert_int_equal(pool_count(), 1);
}

TEST(first_use_makes_one_default_pool) {
    assert_int_equal(run_in_child(race_for_first_use, NULL), 0);
}

static void block_many_jobs(void *arg) {
    gate_t gate = {0};
    (void)arg;
    hold_workers(thrmgr_default(), &gate, 64);
    gate_open(&gate);
    drain(thrmgr_default());
}

TEST(the_default_pool_lets_64_jobs_block) {
    assert_int_equal(run_in_child(block_many_jobs, NULL), 0);
}

static void try_to_end_default_pool(void *arg) {
    threadpool_t *pool = thrmgr_default();
    tally_t tally = {0};
    actor_t job = {0};
    (void)arg;
    actor_start_job(&job, pool, NULL);
    assert_int_equal(thrmgr_close(pool, THRMGR_DISCARD), 0);
    assert_int_equal(thrmgr_close(pool, THRMGR_FINISH), 0);
    thrmgr_destroy(pool);
    actor_do(&job, call_destroy(pool));
    assert_false(actor_do(&job, call_cancelled()));
    actor_finish(&job);
    assert_ptr_equal(thrmgr_default(), pool);
    submit(pool, tally_job(&tally));
    drain(pool);
    assert_tally(&tally, 1, 0);
}

TEST(the_default_pool_ignores_close_and_destroy) {
    assert_int_equal(run_in_child(try_to_end_default_pool, NULL), 0);
}

static void run_one_job(void) {
    counter_t ran = {0};
    submit(thrmgr_default(), job_of(counter_job, &ran));
    counter_wait(&ran, 1);
}

static void use_default_pool_in_generations(void *generations) {
    run_one_job();
    WAIT_UNTIL(stats_of(thrmgr_default()).threads_idle == stats_of(thrmgr_default()).threads_live);
    if (--*(int *)generations == 0) return;
    assert_int_equal(run_in_child(use_default_pool_in_generations, generations), 0);
}

TEST(the_default_pool_works_after_a_fork) {
    int generations = 2;
    if (UNDER_TSAN) skip_because("TSan cannot start threads after a fork");
    assert_int_equal(run_in_child(use_default_pool_in_generations, &generations), 0);
}

static void leave_jobs_stuck(void *arg) {
    static gate_t never_opened;
    threadpool_t *pool = pool_new(2, 8);
    (void)arg;
    assert_int_equal(atexit(run_one_job), 0); /* runs after the library's own clean-up, if any */
    hold_workers(thrmgr_default(), &never_opened, 2);
    hold_workers(pool, &never_opened, 2);
    submit(pool, job_of(do_nothing, NULL));
}

TEST(exit_waits_for_no_job_and_its_handlers_can_still_submit) {
    assert_int_equal(run_in_child(leave_jobs_stuck, NULL), 0);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
