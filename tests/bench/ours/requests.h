/* Round trips through a scheduler, called from C. Each int result is 0 or an errno value. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The ids from `first` up, with `window` in flight: each completion makes the next request. */
struct round_trips {
    uintptr_t first;
    uint64_t count;
    uint64_t window;
    void (*work)(void *id);
    void (*done)(void *id);
};

int our_scheduler_open(int threads);
/* Delivers in thrmgr_scheduler_run, or else from a loop round poll(2). */
int our_round_trips(const struct round_trips *trips, bool through_descriptor);
void our_scheduler_close(void);

#ifdef __cplusplus
}
#endif
