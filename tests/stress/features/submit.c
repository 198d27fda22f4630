/* Submitting jobs, singly and in batches. */
#include "stress/stress.h"

enum { MAX_BATCH = 24, RELAY_LENGTH = 2 * THRMGR_INLINE_DEPTH_LIMIT };

bool is_too_late(const ticket_t *ticket) {
    const team_t *team = ticket->team;
    const bool finishes_a_parent =
        team != NULL && (self.site == ticket->site || this_round.is_wild);
    return (GET(ticket->site->closed) && !finishes_a_parent) ||
           (team != NULL && !team->is_classic && GET(team->terminated));
}

void check_admission(const ticket_t *ticket, int answer, patience_t patience, bool too_late) {
    const team_t *team = ticket->team;
    if (answer == ESHUTDOWN) {
        CHECK(GET(ticket->site->closing));
        CHECK(team == NULL || self.worker_of != ticket->site || self.site != ticket->site ||
              GET(ticket->site->discarding) || this_round.is_wild);
    } else if (answer == ECANCELED) {
        CHECK(team != NULL && !team->is_classic && GET(team->terminating));
    } else {
        CHECK_ANSWER(answer, !too_late);
        CHECK_ANSWER(answer, answer == 0 || gave_up(answer, patience) ||
                                 (answer == EDEADLK && self.depth > THRMGR_INLINE_DEPTH_LIMIT));
    }
}

bool submit_ticket(ticket_t *ticket, patience_t patience) {
    const thrmgr_job_t job = ticket_as_job(ticket, patience);
    const bool too_late = is_too_late(ticket);
    const int answer = thrmgr_submit(ticket->site->pool, &job, patience.ms);
    check_admission(ticket, answer, patience, too_late);
    ticket_answer(ticket, answer == 0);
    return answer == 0;
}

ACTION(submit_one, 400) {
    ticket_t *ticket = ticket_new(random_site(), one_in(4) ? random_shared_team() : NULL);
    if (ticket != NULL) submit_ticket(ticket, random_patience());
}

ACTION(submit_a_batch, 40) {
    site_t *site = random_site();
    const patience_t patience = random_patience();
    ticket_t *tickets[MAX_BATCH];
    thrmgr_job_t jobs[MAX_BATCH];
    bool too_late[MAX_BATCH];
    size_t count = 0;
    for (const size_t wanted = 1 + below(MAX_BATCH); count < wanted; count++) {
        tickets[count] = ticket_new(site, one_in(6) ? random_shared_team() : NULL);
        if (tickets[count] == NULL) break;
        jobs[count] = ticket_as_job(tickets[count], patience);
        too_late[count] = is_too_late(tickets[count]);
    }
    if (count == 0) return;
    size_t accepted = SIZE_MAX;
    const int answer = thrmgr_submit_batch(site->pool, jobs, count, patience.ms, &accepted);
    CHECK_ANSWER(answer, answer == 0 ? accepted == count : accepted < count);
    for (size_t i = 0; i < count; i++) {
        if (i <= accepted) {
            check_admission(tickets[i], i < accepted ? 0 : answer, patience, too_late[i]);
        }
        ticket_answer(tickets[i], i < accepted);
    }
}

/* Nothing else may come to push the job along. */
ACTION(submit_and_watch, 20) {
    if (self.driver == NO_DRIVER) return;
    site_t *site = random_site();
    ticket_t *ticket = ticket_new(site, NULL);
    if (ticket != NULL && submit_ticket(ticket, random_patience())) {
        WAIT_UNTIL(GET(ticket->calls) != 0);
    }
}

static void pass_the_baton(ticket_t *runner) {
    const intptr_t left = (intptr_t)runner->data;
    ticket_t *next = left > 0 ? ticket_new(runner->site, NULL) : NULL;
    if (next == NULL) return;
    next->body = pass_the_baton;
    next->data = (void *)(left - 1);
    submit_ticket(next, endless_patience());
}

/* On a full pool this nests as deep as the library allows. */
ACTION(start_a_relay, 2) {
    ticket_t *first = ticket_new(random_site(), NULL);
    if (first == NULL) return;
    first->body = pass_the_baton;
    first->data = (void *)RELAY_LENGTH;
    submit_ticket(first, random_patience());
}

static void run_and_exit(void *ticket) {
    ticket_run(ticket);
    if (self.depth != 0 || self.worker_of == NULL) return;
    ADD(self.worker_of->ousted, 1);
    pthread_exit(NULL);
}

ACTION(submit_a_job_that_exits_its_thread, 3) {
    ticket_t *ticket = ticket_new(random_site(), NULL);
    if (ticket == NULL) return;
    const patience_t patience = random_patience();
    thrmgr_job_t job = ticket_as_job(ticket, patience);
    job.run = run_and_exit;
    const int answer = thrmgr_submit(ticket->site->pool, &job, patience.ms);
    check_admission(ticket, answer, patience, false);
    ticket_answer(ticket, answer == 0);
}
