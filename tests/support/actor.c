#include "actor.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "pools.h"
#include "suite.h"
#include "system.h"

static void act(void *arg) {
    actor_t *actor = arg;
    actor->thread = pthread_self();
    actor->tid = current_tid();
    counter_add(&actor->started, 1);
    for (int turn = 1;; turn++) {
        counter_wait(&actor->ordered, turn);
        if (actor->call.make == NULL) break;
        counter_add(&actor->entered, 1);
        actor->result = actor->call.make(&actor->call);
        counter_add(&actor->answered, 1);
    }
    counter_add(&actor->answered, 1);
}

static void *act_as_thread(void *actor) {
    act(actor);
    return NULL;
}

void actor_start_thread(actor_t *actor) {
    pthread_t thread;
    actor->owns_thread = true;
    assert_int_equal(pthread_create(&thread, NULL, act_as_thread, actor), 0);
    actor_wait_started(actor);
}

void actor_start_job(actor_t *actor, threadpool_t *pool, jobgroup_t *group) {
    submit(pool, in_group(group, actor_job(actor)));
    actor_wait_started(actor);
}

thrmgr_job_t actor_job(actor_t *actor) { return job_of(act, actor); }

void actor_wait_started(actor_t *actor) { counter_wait(&actor->started, 1); }

bool actor_has_started(const actor_t *actor) { return counter_get(&actor->started) > 0; }

int actor_do(actor_t *actor, call_t call) {
    actor_begin(actor, call);
    return actor_result(actor);
}

void actor_begin(actor_t *actor, call_t call) {
    actor_result(actor);
    actor->call = call;
    counter_add(&actor->ordered, 1);
}

void actor_block_in(actor_t *actor, call_t call) {
    actor_begin(actor, call);
    if (!actor_is_blocked(actor)) fail_msg("the call did not wait: it answered %d", actor->result);
}

bool actor_is_blocked(actor_t *actor) {
    counter_wait(&actor->entered, counter_get(&actor->ordered));
    while (!actor_has_answered(actor)) {
        if (thread_is_waiting(actor->tid)) return true;
        pause_briefly();
    }
    return false;
}

bool actor_has_answered(const actor_t *actor) {
    return counter_get(&actor->answered) == counter_get(&actor->ordered);
}

int actor_result(actor_t *actor) {
    counter_wait(&actor->answered, counter_get(&actor->ordered));
    return actor->result;
}

int actor_finish(actor_t *actor) {
    const int result = actor_do(actor, (call_t){.make = NULL});
    if (actor->owns_thread) assert_int_equal(pthread_join(actor->thread, NULL), 0);
    return result;
}

/* The file holds the number and the arguments of the system call that the thread sleeps in. */
static int futex_operation(pid_t tid, off_t *deadline_address) {
    char line[256];
    char *rest = read_thread_file(tid, "syscall", line, sizeof line);
    if (rest == NULL || strtol(line, &rest, 10) != SYS_futex) return -1;
    (void)strtoull(rest, &rest, 16); /* the futex's address */
    const int operation = (int)strtol(rest, &rest, 16) & FUTEX_CMD_MASK;
    (void)strtoull(rest, &rest, 16); /* its expected value */
    if (deadline_address != NULL) *deadline_address = (off_t)strtoull(rest, NULL, 16);
    return operation;
}

/* glibc uses FUTEX_WAIT_BITSET for the waits that count, and FUTEX_WAIT for mutexes, as our gates
 * and the sanitizers' own locks do. */
bool thread_is_waiting(pid_t tid) { return futex_operation(tid, NULL) == FUTEX_WAIT_BITSET; }

bool thread_is_pausing(pid_t tid) {
    off_t address = 0;
    const int operation = futex_operation(tid, &address);
    if (operation != FUTEX_WAIT_BITSET || address == 0) return operation == FUTEX_WAIT;
    struct timespec deadline = {0};
    const int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    const bool known = pread(memory, &deadline, sizeof deadline, address) == sizeof deadline;
    close(memory);
    return known && (double)deadline.tv_sec * 1e3 + (double)deadline.tv_nsec / 1e6 < now_ms() + 0.5;
}

bool thread_exists(pid_t tid) { return syscall(SYS_tgkill, getpid(), tid, 0) == 0; }

pid_t current_tid(void) { return (pid_t)syscall(SYS_gettid); }
