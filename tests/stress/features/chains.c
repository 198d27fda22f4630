/* Chains: each step finishes or is dropped, once and in order. The last step is the ticket. */
#include "stress/stress.h"

enum { MAX_STEPS = 5 };

typedef struct chain {
    ticket_t *ticket;
    int steps_ended, failing;
    bool is_dropping;
    struct link {
        struct chain *chain;
        int number;
    } links[MAX_STEPS];
} chain_t;

static int run_step(void *arg) {
    const struct link *link = arg;
    chain_t *chain = link->chain;
    CHECK(chain->steps_ended == link->number && !chain->is_dropping);
    const caller_t outer = visit_begin(chain->ticket->site, LAST_GENERATION);
    dawdle();
    visit_end(outer);
    if (one_in(3)) return THRMGR_AGAIN;
    chain->steps_ended++;
    if (!one_in(10)) return 0;
    SET(chain->failing, 1);
    return EIO;
}

static void drop_step(void *arg) {
    const struct link *link = arg;
    CHECK(link->chain->steps_ended++ == link->number);
    link->chain->is_dropping = true;
}

static int run_last_step(void *arg) {
    const struct link *link = arg;
    chain_t *chain = link->chain;
    CHECK(chain->steps_ended == link->number && !chain->is_dropping && !GET(chain->failing));
    ticket_run(chain->ticket);
    free(chain);
    return 0;
}

static void drop_last_step(void *arg) {
    chain_t *chain = ((struct link *)arg)->chain;
    drop_step(arg);
    ADD(chain->ticket->site->cut_short, 1);
    ticket_drop(chain->ticket);
    free(chain);
}

ACTION(submit_a_chain, 40) {
    ticket_t *ticket = ticket_new(random_site(), one_in(3) ? random_shared_team() : NULL);
    if (ticket == NULL) return;
    chain_t *chain = calloc(1, sizeof *chain);
    CHECK(chain != NULL);
    chain->ticket = ticket;
    ticket->cancelling = &chain->failing;
    ticket->lane = THRMGR_SINGLE;
    thrmgr_step_t steps[MAX_STEPS];
    const int count = 1 + below(MAX_STEPS);
    for (int i = 0; i < count; i++) {
        chain->links[i] = (struct link){chain, i};
        steps[i] = i < count - 1 ? (thrmgr_step_t){run_step, &chain->links[i], drop_step}
                                 : (thrmgr_step_t){run_last_step, &chain->links[i], drop_last_step};
    }
    const patience_t patience = random_patience();
    jobgroup_t *group = ticket_as_job(ticket, patience).group;
    const bool too_late = is_too_late(ticket);
    const int answer = thrmgr_submit_chain(ticket->site->pool, steps, count, group, patience.ms);
    check_admission(ticket, answer, patience, too_late);
    ticket_answer(ticket, answer == 0);
    if (answer != 0) free(chain);
}
