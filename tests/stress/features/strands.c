/* Strands: order, one event at a time, purging and shutdown. */
#include "strands.h"

enum { MAX_LINES = 256, SHARED_LINES = 4, MAX_SOURCES = 512, HANDLERS = 2 };

static line_t lines[MAX_LINES];
static source_t sources[MAX_SOURCES];
static int line_count, source_count;

bool line_may_be_over(line_t *line) { return GET(line->shutting_down) || GET(line->site->closing); }

static void enter(line_t *line) {
    CHECK(__atomic_exchange_n(&line->occupant, &self, ORDER) == NULL);
}

static void leave(line_t *line) { SET(line->occupant, NULL); }

static void handle_shutdown(line_t *line, int number) {
    const caller_t outer = visit_begin(line->site, LAST_GENERATION);
    enter(line);
    CHECK(line_may_be_over(line));
    CHECK(line->handlers_left-- == number);
    line->has_ended = true;
    leave(line);
    visit_end(outer);
}

static void first_handler(void *line) { handle_shutdown(line, 1); }

static void second_handler(void *line) { handle_shutdown(line, 2); }

/* NULL if the round has had its fill, or the pool is closed. */
static line_t *line_new(site_t *site) {
    const int index = ADD(line_count, 1) - 1;
    if (index >= MAX_LINES) return NULL;
    line_t *line = &lines[index];
    line->site = site;
    thrmgr_strand_config_t config = THRMGR_STRAND_CONFIG_INIT;
    config.name = one_in(2) ? "line" : NULL;
    config.quantum = ONE_OF(0, 1, 100);
    config.queue_max = ONE_OF(0, 1, 2, 8, 64);
    const int answer = thrmgr_strand_create(site->pool, &config, &line->strand);
    CHECK_ANSWER(answer, answer == 0 || (answer == ESHUTDOWN && GET(site->closing)));
    return answer == 0 ? line : NULL;
}

line_t *random_line(void) {
    const site_t *site = random_site();
    line_t *line = &lines[below(SHARED_LINES)];
    return this_round.is_wild || line->site->index >= site->index ? line : NULL;
}

static void release(line_t *line) {
    SET(line->shutting_down, 1);
    thrmgr_strand_release(line->strand);
}

AT_STAGE(POOLS_MADE, make_shared_lines) {
    memset(lines, 0, sizeof lines);
    line_count = source_count = 0;
    for (int i = 0; i < SHARED_LINES; i++) {
        line_t *line = line_new(random_site());
        CHECK(line != NULL);
        line->handlers_left = HANDLERS;
        CHECK_OK(thrmgr_strand_on_shutdown(line->strand, first_handler, line));
        CHECK_OK(thrmgr_strand_on_shutdown(line->strand, second_handler, line));
    }
}

AT_STAGE(WORK_DONE, release_shared_lines) {
    for (int i = 0; i < SHARED_LINES; i++) release(&lines[i]);
}

AT_STAGE(POOLS_GONE, audit_lines) {
    for (int i = 0; i < MAX_LINES; i++) CHECK(lines[i].handlers_left == 0);
}

static void be_an_event(ticket_t *ticket) {
    line_t *line = ticket->data;
    enter(line);
    CHECK(!line->has_ended);
    if (ticket->driver != NO_DRIVER) {
        CHECK(line->last_started[ticket->driver] < ticket->number);
        line->last_started[ticket->driver] = ticket->number;
    }
    behave_randomly();
    leave(line);
}

static ticket_t *post_event(line_t *line) {
    ticket_t *ticket = line != NULL ? ticket_new(line->site, NULL) : NULL;
    if (ticket == NULL) return NULL;
    ticket->body = be_an_event;
    ticket->data = line;
    ticket->cancelling = &line->purging;
    patience_t patience = random_patience();
    /* The room may take the very worker that waits for it. */
    if (self.site == line->site && !this_round.is_wild && patience.ms < 0) patience.ms = 0;
    const bool too_late = GET(line->shut_down) || GET(line->site->closed);
    const thrmgr_job_t event = {.run = ticket_run, .drop = ticket_drop, .arg = ticket};
    const int answer = thrmgr_strand_submit(line->strand, &event, patience.ms);
    const bool waits_for_itself = answer == EDEADLK && GET(line->occupant) == &self;
    CHECK_ANSWER(answer, answer == ESHUTDOWN ? line_may_be_over(line)
                                             : !too_late && (answer == 0 || waits_for_itself ||
                                                             gave_up(answer, patience)));
    ticket_answer(ticket, answer == 0);
    return answer == 0 ? ticket : NULL;
}

ACTION(post_to_a_strand, 250) {
    const ticket_t *ticket = post_event(random_line());
    if (ticket != NULL && self.driver != NO_DRIVER && one_in(16)) {
        WAIT_UNTIL(GET(ticket->calls) != 0);
    }
}

ACTION(purge_a_strand, 10) {
    line_t *line = random_line();
    if (line == NULL) return;
    SET(line->purging, 1);
    ticket_t *ticket = post_event(line);
    const size_t purged = thrmgr_strand_purge(line->strand, one_in(2) ? ticket_run : NULL, ticket);
    if (ticket != NULL) CHECK(purged == 0 || (purged == 1 && ticket->ended));
}

ACTION(shut_a_strand_down, 10) {
    line_t *line = random_line();
    if (line == NULL || !may_close_early()) return;
    SET(line->shutting_down, 1);
    thrmgr_strand_shutdown(line->strand);
    SET(line->shut_down, 1);
}

ACTION(use_a_private_strand, 15) {
    line_t *line = line_new(random_site());
    if (line == NULL) return;
    line->handlers_left = 1;
    const int answer = thrmgr_strand_on_shutdown(line->strand, first_handler, line);
    CHECK_ANSWER(answer, answer == 0 || (answer == ESHUTDOWN && line_may_be_over(line)));
    if (answer != 0) line->handlers_left = 0;
    thrmgr_strand_retain(line->strand);
    for (int left = below(8); left > 0; left--) post_event(line);
    thrmgr_strand_release(line->strand);
    post_event(line);
    release(line);
}

source_t *source_new(int (*destroy)(source_t *source)) {
    line_t *line = random_line();
    const int index = line != NULL ? ADD(source_count, 1) - 1 : MAX_SOURCES;
    if (index >= MAX_SOURCES) return NULL;
    sources[index] = (source_t){.line = line,
                                .destroy = destroy,
                                .may_destroy_itself = one_in(4),
                                .generation = self.generation + 1};
    return &sources[index];
}

bool source_accepts(source_t *source, int answer) {
    CHECK_ANSWER(answer, answer == 0 || (answer == ESHUTDOWN && line_may_be_over(source->line)));
    return answer == 0;
}

void source_called(source_t *source) {
    CHECK(!GET(source->destroyed));
    ADD(this_round.open, 1);
    const caller_t outer = visit_begin(source->line->site, source->generation);
    enter(source->line);
    CHECK(!source->line->has_ended);
    ADD(source->calls, 1);
    /* Its owner waits for it, whatever their pools. */
    this_round.is_wild ? behave_randomly() : dawdle();
    CHECK(!GET(source->destroyed));
    if (source->may_destroy_itself) source_destroy(source);
    leave(source->line);
    visit_end(outer);
    COUNT_DOWN(this_round.open);
}

void source_await(source_t *source, const int *counter, int value) {
    if (self.driver == NO_DRIVER || one_in(2)) {
        this_round.is_wild &&one_in(4) ? perform_nested_action() : dawdle();
        return;
    }
    WAIT_UNTIL(GET(*counter) >= value || GET(source->claimed) || line_may_be_over(source->line));
}

void source_destroy(source_t *source) {
    if (ADD(source->claimed, 1) != 1) return;
    const int answer = source->destroy(source);
    CHECK_ANSWER(answer, answer == 0 || gave_up(answer, endless_patience()));
    if (answer == 0) SET(source->destroyed, 1);
}
