/* Counters and gates that threads wait on. Each starts as {0} and needs no clean-up. They hold no
 * lock and are no cancellation points, so they also work across fork and in signal handlers. */
#ifndef TESTS_SUPPORT_GATE_H
#define TESTS_SUPPORT_GATE_H

typedef struct counter {
    int value;
} counter_t;

int counter_add(counter_t *counter, int amount); /* returns the new value */
int counter_get(const counter_t *counter);
void counter_wait(counter_t *counter, int at_least);
void counter_job(void *counter); /* a job that adds 1 */

/* Holds every thread that arrives until it is opened, and then stays open. */
typedef struct gate {
    counter_t arrived, opened;
} gate_t;

void gate_pass(void *gate); /* also a job */
void gate_open(gate_t *gate);

/* Polls for a state that nothing announces, such as a figure in the statistics. */
#define WAIT_UNTIL(condition) \
    while (!(condition)) pause_briefly()
void pause_briefly(void);

#endif
