/* The calling thread's surroundings. */
#ifndef TESTS_SUPPORT_SYSTEM_H
#define TESTS_SUPPORT_SYSTEM_H

/* Confines the calling thread to the CPU that it is on. */
void pin_to_one_cpu(void);

/* The monotonic clock. Tests use it only to show that a wait did not end early. */
double now_ms(void);

/* Gives something that must not happen the time to happen. It can hide a fault on a slow machine,
 * but cannot fail a right library. */
void outlast_a_short_timeout(void);

/* The definition that a suite's own version of a libc function hides, a sanitizer's included. */
void *hidden_definition(const char *name);

#endif
