/* Strands, watches and timers, called from C. Each int result is 0 or an errno value. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { ECHO_BYTES = 64 };

int our_strands_open(int threads, size_t count);
/* Submits run(first) to run(first + count - 1), to each strand in turn. */
int our_strands_submit(void (*run)(void *id), uintptr_t first, size_t count);
/* Echoes on a non-blocking socket, through a watch on that strand, until the process ends. */
int our_echo(size_t strand, int fd);

/* These use the first strand. */
int our_timer_new(int delay_ms, void (*fired)(void *arg), void **timer);
int our_timer_reset(void *timer, int delay_ms);
int our_timer_destroy(void *timer);

#ifdef __cplusplus
}
#endif
