/* Some glibc releases can lose a signal on a condition variable that has several waiters (their bug
 * 25847). In this program every such signal is lost. */
#include "support/support.h"

static counter_t signals_lost;

int pthread_cond_signal(pthread_cond_t *cond) {
    /* glibc counts the waiters above three flag bits. */
    const unsigned waiters = __atomic_load_n(&cond->__data.__wrefs, __ATOMIC_RELAXED) >> 3;
    if (waiters <= 1) return pthread_cond_broadcast(cond);
    counter_add(&signals_lost, 1);
    return 0;
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t crowded = PTHREAD_COND_INITIALIZER;

static void join_crowd(void *released) {
    pthread_mutex_lock(&mutex);
    while (counter_get(released) == 0) pthread_cond_wait(&crowded, &mutex);
    pthread_mutex_unlock(&mutex);
}

TEST(this_program_does_lose_such_signals) {
    counter_t released = {0};
    actor_t waiters[2] = {0};
    for (int i = 0; i < COUNT_OF(waiters); i++) {
        actor_start_thread(&waiters[i]);
        actor_block_in(&waiters[i], call_function(join_crowd, &released));
    }
    counter_add(&released, 1);
    pthread_cond_signal(&crowded);
    assert_int_equal(counter_get(&signals_lost), 1);
    pthread_cond_broadcast(&crowded);
    for (int i = 0; i < COUNT_OF(waiters); i++) actor_finish(&waiters[i]);
    counter_add(&signals_lost, -1);
}

enum { CROWD = 4 };

TEST(crowds_of_workers_producers_and_waiters_all_wake) {
    threadpool_t *pool = pool_from(
        (thrmgr_config_t){.min_threads = CROWD, .max_threads = CROWD, .queue_max = CROWD});
    jobgroup_t *group = thrmgr_group_new();
    gate_t gate = {0};
    const thrmgr_job_t job = in_group(group, job_of(gate_pass, &gate));
    const call_t waits[] = {call_submit(pool, job, THRMGR_FOREVER),
                            call_drain(pool, THRMGR_FOREVER),
                            call_group_wait(group, THRMGR_FOREVER)};
    actor_t waiters[CROWD * COUNT_OF(waits)] = {0};
    WAIT_UNTIL(stats_of(pool).threads_idle == CROWD);
    outlast_a_short_timeout(); /* so that the idle workers are asleep */
    submit_times(pool, job, CROWD);
    counter_wait(&gate.arrived, CROWD);
    for (int i = 0; i < COUNT_OF(waiters); i++) {
        actor_start_thread(&waiters[i]);
        actor_block_in(&waiters[i], waits[i / CROWD]);
    }
    gate_open(&gate);
    for (int i = 0; i < COUNT_OF(waiters); i++) assert_int_equal(actor_finish(&waiters[i]), 0);
    thrmgr_group_release(group);
    thrmgr_destroy(pool);
    assert_int_equal(counter_get(&gate.arrived), 2 * CROWD);
    assert_int_equal(counter_get(&signals_lost), 0);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
