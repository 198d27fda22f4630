/* Groups: parents that wait for children, and groups that everybody shares. */
#include "stress/stress.h"

enum { MAX_TEAMS = 2048, SHARED_TEAMS = 3, MAX_CHILDREN = 6 };

static team_t teams[MAX_TEAMS];
static int team_count;

team_t *team_new(bool is_classic) {
    const int index = ADD(team_count, 1) - 1;
    if (index >= MAX_TEAMS) return NULL;
    teams[index] =
        (team_t){.group = thrmgr_group_new(), .is_classic = is_classic, .may_terminate = one_in(3)};
    CHECK(teams[index].group != NULL);
    return &teams[index];
}

team_t *random_shared_team(void) { return &teams[below(SHARED_TEAMS)]; }

AT_STAGE(POOLS_MADE, make_shared_teams) {
    team_count = 0;
    for (int i = 0; i < SHARED_TEAMS; i++) team_new(false);
}

AT_STAGE(WORK_DONE, release_shared_teams) {
    for (int i = 0; i < SHARED_TEAMS; i++) {
        CHECK_OK(thrmgr_group_wait(teams[i].group, THRMGR_FOREVER));
        thrmgr_group_release(teams[i].group);
    }
}

AT_STAGE(POOLS_GONE, audit_teams) {
    for (int i = 0; i < team_count && i < MAX_TEAMS; i++) {
        CHECK(teams[i].open == 0);
        CHECK(teams[i].last_finishers == teams[i].is_classic);
    }
}

static void terminate(team_t *team) {
    if (!team->may_terminate) return;
    SET(team->terminating, 1);
    thrmgr_group_terminate(team->group);
    SET(team->terminated, 1);
    CHECK(thrmgr_group_need_terminate(team->group));
}

static bool wait_for(team_t *team) {
    const patience_t patience = random_patience();
    const int answer = thrmgr_group_wait(team->group, patience.ms);
    CHECK_ANSWER(answer, answer == 0 || gave_up(answer, patience));
    return answer == 0;
}

ACTION(fork_and_join, 80) {
    team_t *team = team_new(false);
    if (team == NULL) return;
    do {
        ticket_t *children[MAX_CHILDREN];
        int count = 0;
        for (int wanted = 1 + below(MAX_CHILDREN); count < wanted; count++) {
            children[count] = ticket_new(random_site(), team);
            if (children[count] == NULL) break;
            submit_ticket(children[count], random_patience());
        }
        if (one_in(2)) terminate(team);
        if (one_in(8) || !wait_for(team)) break;
        CHECK(GET(team->open) == 0);
        for (int i = 0; i < count; i++) CHECK(children[i]->ended);
    } while (one_in(4));
    thrmgr_group_release(team->group);
}

static team_t *own_team(void) {
    team_t *team = self.ticket != NULL ? self.ticket->team : NULL;
    return team != NULL && !team->is_classic ? team : NULL;
}

ACTION(add_a_sibling, 60) {
    ticket_t *ticket = own_team() != NULL ? ticket_new(random_site(), own_team()) : NULL;
    if (ticket != NULL) submit_ticket(ticket, random_patience());
}

ACTION(terminate_own_group, 10) {
    if (own_team() == NULL || !own_team()->may_terminate) return;
    terminate(own_team());
    CHECK(thrmgr_cancelled());
}

ACTION(wait_for_own_group, 5) {
    if (own_team() != NULL) CHECK(thrmgr_group_wait(own_team()->group, THRMGR_FOREVER) == EDEADLK);
}

ACTION(wait_for_a_shared_group, 20) {
    if (this_round.is_wild || self.driver != NO_DRIVER) wait_for(random_shared_team());
}

ACTION(terminate_a_shared_group, 2) { terminate(random_shared_team()); }
