/* What strands share with the watches and timers that post to them. */
#ifndef TESTS_STRESS_FEATURES_STRANDS_H
#define TESTS_STRESS_FEATURES_STRANDS_H

#include "stress/stress.h"

/* A strand, and what the checker knows of it. */
typedef struct line {
    thrmgr_strand_t *strand;
    site_t *site;
    int shutting_down, shut_down, purging;
    const caller_t *occupant;
    /* Only the strand's own events touch these, so TSan checks that it orders them. */
    int handlers_left, last_started[MAX_DRIVERS];
    bool has_ended;
} line_t;

/* A shared strand that the caller may use, or NULL. */
line_t *random_line(void);
/* May the strand refuse, or have ended its watches and timers? */
bool line_may_be_over(line_t *line);

/* A watch or a timer. Its owner or its own callback destroys it, whichever claims it first. */
typedef struct source {
    line_t *line;
    int (*destroy)(struct source *source);
    bool may_destroy_itself;
    int generation;
    int claimed, destroyed, calls;
    union {
        struct {
            thrmgr_timer_t *timer;
            double not_before;
        };
        struct {
            thrmgr_watch_t *watch;
            int fd, bytes_read;
        };
    };
} source_t;

/* NULL if there is no strand for it, or the round has had its fill. */
source_t *source_new(int (*destroy)(source_t *source));
/* Checks the answer of the call that creates or sets it. */
bool source_accepts(source_t *source, int answer);
/* The common part of each callback. */
void source_called(source_t *source);
/* A driver waits for the counter to reach a value, unless the source may have ended. */
void source_await(source_t *source, const int *counter, int value);
void source_destroy(source_t *source);

#endif
