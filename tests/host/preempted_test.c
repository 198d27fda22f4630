/* A woken thread may take its waker's CPU for a long time. In this program a worker that wakes
 * another stops right there, for as long as the test likes. */
#include "support/support.h"

static _Thread_local gate_t *preemption;

int pthread_cond_signal(pthread_cond_t *cond) {
    const int result = pthread_cond_broadcast(cond);
    if (preemption != NULL) gate_pass(preemption);
    return result;
}

enum { WORKERS = 2 };

typedef struct crew {
    gate_t preemption;
    counter_t places, started;
    pid_t tids[WORKERS];
} crew_t;

static void join_crew(void *arg) {
    crew_t *crew = arg;
    preemption = &crew->preemption;
    crew->tids[counter_add(&crew->places, 1) - 1] = current_tid();
    counter_add(&crew->started, 1);
}

TEST(a_preempted_worker_holds_up_no_job_and_takes_the_next_when_it_is_back) {
    crew_t crew = {0};
    threadpool_t *pool = pool_from((thrmgr_config_t){.min_threads = WORKERS,
                                                     .max_threads = WORKERS,
                                                     .idle_timeout_ms = -1,
                                                     .on_thread_start = join_crew,
                                                     .context = &crew});
    jobgroup_t *group = thrmgr_group_new();
    actor_t first = {0};
    actor_t second = {0};
    const thrmgr_job_t jobs[] = {in_group(group, actor_job(&first)),
                                 in_group(group, actor_job(&second))};
    counter_wait(&crew.started, WORKERS);
    for (int i = 0; i < WORKERS; i++) WAIT_UNTIL(thread_is_waiting(crew.tids[i]));
    assert_int_equal(thrmgr_submit_batch(pool, jobs, COUNT_OF(jobs), 0, NULL), 0);
    counter_wait(&crew.preemption.arrived, 1);
    WAIT_UNTIL(actor_has_started(&first) || actor_has_started(&second));
    assert_false(actor_has_started(&second));
    assert_int_equal(stats_of(pool).running, 1);

    gate_open(&crew.preemption);
    actor_wait_started(&second);
    assert_int_equal(stats_of(pool).running, 2);
    actor_finish(&second);
    assert_int_equal(thrmgr_group_wait(group, 0), EAGAIN);
    actor_finish(&first);
    assert_int_equal(thrmgr_group_wait(group, THRMGR_FOREVER), 0);
    assert_int_equal(stats_of(pool).completed, 2);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
