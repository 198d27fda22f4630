/* The scale tests assert on memory and counts. They print their times, and assert nothing of them.
 */
#ifndef TESTS_SCALE_SCALE_H
#define TESTS_SCALE_SCALE_H

#include "stress/footprint.h"
#include "support/support.h"

enum { KIB = 1024, MIB = 1024 * KIB };

typedef struct meter {
    footprint_t start;
    double lap_began;
} meter_t;

meter_t meter_start(void);
/* Prints the time since the last lap, in all and for each of `count` things, and the growth of the
 * heap since the start. Returns that growth. */
long meter_lap(meter_t *meter, const char *what, long count);
long heap_growth(const meter_t *meter);
/* Waits for the threads to go, and fails unless the heap is back where it started. */
void assert_all_returned(const meter_t *meter);

/* A job that adds 1 to a long, without the system call of a counter_t. */
void add_one(void *count);

#define assert_at_most(value, most) assert_true_at_most(value, most, #value)
void assert_true_at_most(long value, long most, const char *text);

#endif
