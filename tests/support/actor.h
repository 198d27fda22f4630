/* An actor is a thread or a job that makes calls when the test tells it to. A scenario with several
 * threads then reads from top to bottom, with every assertion on the test's own thread:
 *
 *     actor_t producer = {0};
 *     actor_start_thread(&producer);
 *     actor_block_in(&producer, call_submit(full_pool, job, THRMGR_FOREVER));
 *     thrmgr_close(full_pool, THRMGR_FINISH);
 *     assert_int_equal(actor_finish(&producer), ESHUTDOWN);
 */
#ifndef TESTS_SUPPORT_ACTOR_H
#define TESTS_SUPPORT_ACTOR_H

#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

#include "calls.h"
#include "gate.h"

/* Starts as {0}, and acts once. */
typedef struct actor {
    pthread_t thread; /* these two are set once it has started */
    pid_t tid;
    bool owns_thread;
    call_t call;
    int result;
    counter_t started, ordered, entered, answered;
} actor_t;

/* These return once the actor is running. `group` may be NULL. */
void actor_start_thread(actor_t *actor);
void actor_start_job(actor_t *actor, threadpool_t *pool, jobgroup_t *group);

/* The actor as a job, for a test that submits it in some other way or leaves it queued. */
thrmgr_job_t actor_job(actor_t *actor);
void actor_wait_started(actor_t *actor);
bool actor_has_started(const actor_t *actor);

/* Makes a call and returns its answer. */
int actor_do(actor_t *actor, call_t call);
/* Begins a call and returns at once. */
void actor_begin(actor_t *actor, call_t call);
/* Begins a call and returns once the actor sleeps in it. Fails the test if the call returns. */
void actor_block_in(actor_t *actor, call_t call);
/* Waits until the actor sleeps in its call (true) or has returned from it (false). */
bool actor_is_blocked(actor_t *actor);
bool actor_has_answered(const actor_t *actor);
/* Waits for the answer to the last call. */
int actor_result(actor_t *actor);
/* Waits for that answer and returns it; the job then returns, or the thread is joined. */
int actor_finish(actor_t *actor);

/* Is this thread asleep on a condition variable or a semaphore, or in a join? A wait for a mutex or
 * at a gate does not count. */
bool thread_is_waiting(pid_t tid);
/* Does it wait for a mutex, or with a time limit that is at most 500 us away? */
bool thread_is_pausing(pid_t tid);
bool thread_exists(pid_t tid);
pid_t current_tid(void);

#endif
