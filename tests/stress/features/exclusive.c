/* Exclusive mode. visit_begin checks that nothing starts while it is held. */
#include "stress/stress.h"

ACTION(go_exclusive, 10) {
    site_t *site = random_site();
    const patience_t patience = random_patience();
    const int answer = thrmgr_exclusive_begin(site->pool, patience.ms);
    if (answer != 0) {
        /* Even in a tame round a running job may be waiting for the caller. */
        CHECK_ANSWER(answer, answer == EBUSY || gave_up(answer, patience) ||
                                 (answer == EDEADLK && self.depth > 0));
        return;
    }
    CHECK(__atomic_exchange_n(&site->exclusive_holder, &self, ORDER) == NULL);
    /* In a wild round the caller's own visit may lie deeper in its stack. */
    CHECK(GET(site->visits) <= (this_round.is_wild ? self.depth > 0 : self.site == site));
    dawdle();
    while (this_round.is_wild && one_in(3)) {
        SET(site->holder_may_be_waiting, 1);
        perform_nested_action();
        SET(site->holder_may_be_waiting, 0);
    }
    SET(site->exclusive_holder, NULL);
    CHECK_OK(thrmgr_exclusive_end(site->pool));
}
