/* Regular jobs: start, rounds and stop in order, and no wake-up lost. */
#include "stress/stress.h"

enum { MAX_ROUTINES = 256 };

typedef struct routine {
    thrmgr_regular_t *regular;
    site_t *site;
    int generation;
    int rounds, stopping;
    enum { NEW, STARTED, STOPPED } state; /* not atomic: the library orders the callbacks */
} routine_t;

static routine_t routines[MAX_ROUTINES];
static int routine_count;

AT_STAGE(POOLS_MADE, forget_routines) { routine_count = 0; }

static bool may_be_over(routine_t *routine) {
    return GET(routine->stopping) || GET(routine->site->closing);
}

static void call_back(routine_t *routine, unsigned from, unsigned to) {
    const caller_t outer = visit_begin(routine->site, routine->generation);
    CHECK(routine->regular != NULL && routine->state == from);
    CHECK(!thrmgr_cancelled() || may_be_over(routine));
    this_round.is_wild ? behave_randomly() : dawdle();
    routine->state = to;
    visit_end(outer);
}

static void begin(void *routine) { call_back(routine, NEW, STARTED); }

static void do_a_round(void *arg) {
    routine_t *routine = arg;
    ADD(routine->rounds, 1);
    call_back(routine, STARTED, STARTED);
}

static void end(void *routine) {
    CHECK(may_be_over(routine));
    call_back(routine, STARTED, STOPPED);
    COUNT_DOWN(this_round.open);
}

ACTION(use_a_regular_job, 10) {
    const int index = ADD(routine_count, 1) - 1;
    if (index >= MAX_ROUTINES) return;
    routine_t *routine = &routines[index];
    *routine = (routine_t){.site = random_site(), .generation = self.generation + 1};
    thrmgr_regular_config_t config = THRMGR_REGULAR_CONFIG_INIT;
    config.on_start = begin;
    config.run = do_a_round;
    config.on_stop = end;
    config.arg = routine;
    config.period_ms = ONE_OF(-1, -1, 0, 1, 3600 * 1000);
    ADD(this_round.open, 1);
    int answer = thrmgr_regular_start(routine->site->pool, &config, &routine->regular);
    if (answer != 0) {
        CHECK_ANSWER(answer, answer == ESHUTDOWN && may_be_over(routine));
        COUNT_DOWN(this_round.open);
        return;
    }
    while (one_in(2)) {
        const int rounds = GET(routine->rounds);
        thrmgr_regular_wake(routine->regular);
        dawdle();
        if (self.driver == NO_DRIVER) continue;
        WAIT_UNTIL(GET(routine->rounds) > rounds || may_be_over(routine));
    }
    SET(routine->stopping, 1);
    answer = thrmgr_regular_stop(routine->regular);
    CHECK_ANSWER(answer,
                 answer == 0 ? routine->state == STOPPED : gave_up(answer, endless_patience()));
}
