/* Timers: never early, never lost, and silent once destroyed. */
#include "strands.h"

static int destroy_timer(source_t *source) { return thrmgr_timer_destroy(source->timer); }

static void ring(void *arg) {
    source_t *source = arg;
    CHECK(source->timer != NULL && now_ms() >= source->not_before);
    source_called(source);
}

ACTION(use_a_timer, 15) {
    source_t *source = source_new(destroy_timer);
    if (source == NULL) return;
    const int delay = ONE_OF(0, 0, 0, 1);
    source->not_before = now_ms() + delay;
    if (!source_accepts(source, thrmgr_timer_create(source->line->strand, delay, ONE_OF(0, 0, 1),
                                                    ring, source, &source->timer))) {
        return;
    }
    source_await(source, &source->calls, 1);
    while (!source->may_destroy_itself && one_in(3)) {
        const int calls = GET(source->calls);
        source_accepts(source, thrmgr_timer_set(source->timer, ONE_OF(-1, 1, 1000), 0));
        source_accepts(source, thrmgr_timer_set(source->timer, delay, ONE_OF(0, 1)));
        source_await(source, &source->calls, calls + 1);
    }
    source_destroy(source);
}
