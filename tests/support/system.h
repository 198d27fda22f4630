/* The calling thread's surroundings. */
#ifndef TESTS_SUPPORT_SYSTEM_H
#define TESTS_SUPPORT_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* The start of a thread's file in /proc, or NULL if the thread is gone. */
char *read_thread_file(pid_t tid, const char *name, char *text, size_t size);
/* Counts the threads of this process for which `matches` holds; all of them if it is NULL. */
int count_threads(bool (*matches)(pid_t tid));
bool thread_is_awake(pid_t tid);
bool is_events_thread(pid_t tid);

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
