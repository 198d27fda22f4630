#include "gate.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int counter_add(counter_t *counter, int amount) {
    const int value = __atomic_add_fetch(&counter->value, amount, __ATOMIC_SEQ_CST);
    /* The counter may be gone by now; a private wake-up uses only its address. */
    syscall(SYS_futex, &counter->value, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
    return value;
}

int counter_get(const counter_t *counter) {
    return __atomic_load_n(&counter->value, __ATOMIC_SEQ_CST);
}

void counter_wait(counter_t *counter, int at_least) {
    for (int seen = counter_get(counter); seen < at_least; seen = counter_get(counter)) {
        syscall(SYS_futex, &counter->value, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
    }
}

void counter_job(void *counter) { counter_add(counter, 1); }

void gate_pass(void *gate) {
    gate_t *self = gate;
    counter_add(&self->arrived, 1);
    counter_wait(&self->opened, 1);
}

void gate_open(gate_t *gate) { counter_add(&gate->opened, 1); }

void pause_briefly(void) {
    const struct timespec interval = {.tv_nsec = 100000};
    nanosleep(&interval, NULL);
}
