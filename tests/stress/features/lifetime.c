/* Draining, resizing, closing, and pools that come and go. */
#include "stress/stress.h"

ACTION(drain_a_pool, 10) {
    site_t *site = random_site();
    const patience_t patience = random_patience();
    const int answer = thrmgr_drain(site->pool, patience.ms);
    if (self.site == site && self.ticket != NULL) {
        CHECK_ANSWER(answer, answer == EDEADLK);
        return;
    }
    CHECK_ANSWER(answer, answer == 0 || gave_up(answer, patience) ||
                             (answer == EDEADLK && self.site == site));
    if (answer == 0 && self.driver != NO_DRIVER) CHECK(GET(site->owed[self.driver]) == 0);
}

ACTION(resize_a_pool, 10) {
    site_t *site = random_site();
    const int most = 1 + below(site->thread_limit);
    ADD(site->ousted, site->thread_limit - most);
    const int answer = thrmgr_resize(site->pool, one_in(3) ? below(most + 1) : 0, most);
    CHECK_ANSWER(answer, answer == 0 || (answer == ESHUTDOWN && GET(site->closing)));
}

ACTION(close_a_pool, 10) {
    if (may_close_early()) site_close(random_site(), one_in(2) ? THRMGR_FINISH : THRMGR_DISCARD);
}

static void destroy_own_pool(ticket_t *ticket) {
    SET(ticket->site->closing, 1);
    thrmgr_destroy(ticket->site->pool);
}

ACTION(use_a_private_pool, 4) {
    site_t *site = site_new(true);
    if (site == NULL) return;
    for (int left = below(12); left > 0; left--) {
        ticket_t *ticket = ticket_new(site, NULL);
        if (ticket != NULL) CHECK(submit_ticket(ticket, endless_patience()));
    }
    ticket_t *last = one_in(3) ? ticket_new(site, NULL) : NULL;
    if (last != NULL) {
        last->body = destroy_own_pool;
        CHECK(submit_ticket(last, endless_patience()));
        return;
    }
    if (one_in(3)) site_close(site, THRMGR_DISCARD);
    thrmgr_destroy(site->pool);
    CHECK(GET(site->workers) == 0);
    CHECK(GET(site->ran) + GET(site->dropped) == GET(site->accepted));
}

typedef struct meeting {
    counter_t arrived;
    int expected;
} meeting_t;

static void meet(void *arg) {
    meeting_t *meeting = arg;
    counter_add(&meeting->arrived, 1);
    counter_wait(&meeting->arrived, meeting->expected);
}

/* Jobs may block: each needs a worker of its own, whether that is idle, leaving or yet to start. */
ACTION(hold_meetings_in_a_private_pool, 2) {
    site_t *site = site_new(true);
    if (site == NULL) return;
    const int most = site->thread_limit < site->queue_max ? site->thread_limit : site->queue_max;
    do {
        meeting_t meeting = {.expected = 1 + below(most)};
        for (int i = 0; i < meeting.expected; i++) {
            CHECK_OK(thrmgr_run(site->pool, meet, &meeting));
            dawdle();
        }
        counter_wait(&meeting.arrived, meeting.expected);
        CHECK_OK(thrmgr_drain(site->pool, THRMGR_FOREVER));
        if (one_in(3)) usleep(below(1500));
    } while (!one_in(4));
    thrmgr_destroy(site->pool);
}
