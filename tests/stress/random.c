/* Random numbers, delays and time limits. */
#include <sched.h>

#include "stress.h"

static __thread uint64_t state;

void seed_random(uint64_t seed) { state = seed; }

/* SplitMix64, whose streams differ even for neighbouring seeds. */
uint64_t random_bits(void) {
    uint64_t bits = state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

int below(int limit) { return (int)(random_bits() % (uint64_t)limit); }

bool one_in(int odds) { return below(odds) == 0; }

/* The lengths straddle those for which the library spins, waits in line and keeps an idle worker.
 */
void dawdle(void) {
    if (one_in(1000)) {
        usleep(below(2500));
    } else if (one_in(100)) {
        usleep(below(100));
    } else if (one_in(100)) {
        sched_yield();
    } else if (one_in(10)) {
        const double until = now_ms() + below(30) / 1e3;
        while (now_ms() < until) continue;
    }
}

patience_t random_patience(void) {
    return (patience_t){ONE_OF(0, 0, 1, THRMGR_FOREVER, THRMGR_FOREVER, THRMGR_FOREVER), now_ms()};
}

patience_t endless_patience(void) { return (patience_t){.ms = THRMGR_FOREVER}; }

bool gave_up(int answer, patience_t patience) {
    if (answer == EAGAIN) return patience.ms == 0;
    if (answer == ETIMEDOUT) return patience.ms > 0 && now_ms() - patience.since >= patience.ms;
    return answer == EDEADLK && this_round.is_wild;
}
