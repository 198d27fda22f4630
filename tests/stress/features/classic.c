/* The classic API, used as clamd uses it. */
#include "stress/stress.h"

enum { MAX_CHILDREN = 8 };

static void finish(team_t *team, enum thrmgr_exit outcome) {
    if (thrmgr_group_finished(team->group, outcome)) ADD(team->last_finishers, 1);
}

void classic_handler(void *arg) {
    ticket_t *ticket = arg;
    team_t *team = ticket->team;
    const enum thrmgr_exit outcome = ticket->lane == THRMGR_BULK ? EXIT_ERROR : EXIT_OK;
    ticket_run(ticket);
    if (team != NULL) finish(team, outcome);
}

/* Returns the ticket if it is accepted. */
static ticket_t *dispatch(team_t *team) {
    ticket_t *ticket = ticket_new(random_site(), team);
    if (ticket == NULL) return NULL;
    const thrmgr_job_t job = ticket_as_job(ticket, endless_patience());
    const bool too_late = is_too_late(ticket);
    const bool accepted =
        thrmgr_group_dispatch(ticket->site->pool, job.group, ticket, job.lane == THRMGR_BULK);
    const int answer = accepted ? 0 : errno;
    check_admission(ticket, answer, endless_patience(), too_late);
    ticket_answer(ticket, accepted);
    return accepted ? ticket : NULL;
}

ACTION(dispatch_one, 100) { dispatch(NULL); }

ACTION(dispatch_a_session, 40) {
    team_t *team = team_new(true);
    if (team == NULL) return;
    unsigned by_lane[2] = {0};
    for (int left = below(MAX_CHILDREN); left > 0; left--) {
        const ticket_t *child = dispatch(team);
        if (child != NULL) by_lane[child->lane]++;
        if (!team->may_terminate || !one_in(4)) continue;
        SET(team->terminating, 1);
        thrmgr_group_terminate(team->group);
    }
    if (one_in(3)) {
        finish(team, EXIT_OTHER);
        return;
    }
    unsigned ok;
    unsigned error;
    unsigned total;
    self.waits_for_all++;
    thrmgr_group_waitforall(team->group, &ok, &error, &total);
    self.waits_for_all--;
    CHECK(ADD(team->last_finishers, 1) == 1 && GET(team->open) == 0);
    CHECK(ok == by_lane[THRMGR_SINGLE] && error == by_lane[THRMGR_BULK] && total == ok + error);
}
