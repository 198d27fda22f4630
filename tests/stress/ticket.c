/* The ledger: one ticket for each piece of work, checked as it starts and when the round ends. */
#include "stress.h"

static ticket_t tickets[MAX_TICKETS];

ticket_t *ticket_new(site_t *site, team_t *team) {
    const int number = ADD(this_round.ticket_count, 1);
    if (number > this_round.ticket_limit) return NULL;
    ticket_t *ticket = &tickets[number - 1];
    *ticket = (ticket_t){.site = site,
                         .team = team,
                         .lane = one_in(3) ? THRMGR_BULK : THRMGR_SINGLE,
                         .number = number,
                         .driver = self.driver,
                         .generation = site->is_private ? LAST_GENERATION : self.generation + 1,
                         .seed = random_bits()};
    ADD(this_round.open, 1);
    if (team != NULL) ADD(team->open, 1);
    if (ticket->driver != NO_DRIVER) ADD(site->owed[ticket->driver], 1);
    return ticket;
}

thrmgr_job_t ticket_as_job(ticket_t *ticket, patience_t patience) {
    const team_t *team = ticket->team;
    const bool may_overflow = self.worker_of == ticket->site && patience.ms < 0;
    ticket->is_job = true;
    /* A terminated job gives up its place before its drop can say so. */
    ticket->is_bounded =
        !may_overflow && ticket->cancelling == NULL && (team == NULL || !team->may_terminate);
    ticket->is_ordered =
        ticket->driver != NO_DRIVER && team == NULL && ticket->site->thread_limit == 1;
    return (thrmgr_job_t){.run = ticket_run,
                          .drop = ticket_drop,
                          .arg = ticket,
                          .name = one_in(2) ? "ticket" : NULL,
                          .group = team != NULL ? team->group : NULL,
                          .lane = ticket->lane};
}

static void close_ticket(ticket_t *ticket) {
    ticket->ended = true;
    if (ticket->driver != NO_DRIVER) ADD(ticket->site->owed[ticket->driver], -1);
    if (ticket->team != NULL) ADD(ticket->team->open, -1);
    COUNT_DOWN(this_round.open);
}

void ticket_answer(ticket_t *ticket, bool accepted) {
    site_t *site = ticket->site;
    if (!accepted) {
        CHECK(GET(ticket->calls) == 0);
        close_ticket(ticket);
        return;
    }
    SET(ticket->accepted, 1);
    if (ticket->team != NULL) ADD(ticket->team->accepted, 1);
    if (ticket->is_job) ADD(site->accepted, 1);
    if (!ticket->is_bounded) return;
    /* Entries are counted late and exits early, so the difference is never too high. */
    const long entered = ADD(site->entered_bound, 1);
    CHECK(entered - GET(site->left_bound) <= site->queue_max);
}

static bool may_be_cancelled(const ticket_t *ticket) {
    return GET(ticket->site->discarding) ||
           (ticket->team != NULL && GET(ticket->team->terminating)) ||
           (ticket->cancelling != NULL && GET(*ticket->cancelling));
}

static void end_ticket(ticket_t *ticket, long *outcome) {
    if (ticket->is_job) ADD(*outcome, 1);
    if (ticket->is_bounded) ADD(ticket->site->left_bound, 1);
    close_ticket(ticket);
}

void ticket_run(void *arg) {
    ticket_t *ticket = arg;
    CHECK(ADD(ticket->calls, 1) == 1);
    const caller_t outer = visit_begin(ticket->site, ticket->generation);
    self.ticket = ticket;
    seed_random(ticket->seed);
    if (ticket->is_ordered) {
        int *last = &ticket->site->last_started[ticket->driver][ticket->lane];
        CHECK(*last < ticket->number);
        *last = ticket->number;
    }
    if (ticket->body != NULL) {
        ticket->body(ticket);
    } else {
        behave_randomly();
    }
    CHECK(!thrmgr_cancelled() || may_be_cancelled(ticket));
    visit_end(outer);
    end_ticket(ticket, &ticket->site->ran);
}

void ticket_drop(void *arg) {
    ticket_t *ticket = arg;
    CHECK(ADD(ticket->calls, 1) == 1);
    CHECK(may_be_cancelled(ticket));
    if (this_round.is_wild && !ticket->site->is_private) {
        const caller_t outer = self;
        self.driver = NO_DRIVER;
        self.depth++;
        self.ticket = NULL;
        self.generation =
            1 + (outer.generation > ticket->generation ? outer.generation : ticket->generation);
        behave_randomly();
        self = outer;
    }
    end_ticket(ticket, &ticket->site->dropped);
}

long audit_tickets(void) {
    long accepted = 0;
    for (int i = 0; i < this_round.ticket_count && i < this_round.ticket_limit; i++) {
        CHECK(tickets[i].ended && tickets[i].calls == tickets[i].accepted);
        accepted += tickets[i].accepted;
    }
    return accepted;
}
