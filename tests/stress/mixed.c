/* A mixed round: random actions from drivers and from jobs, then one of several endings. */
#include <signal.h>

#include "stress.h"

enum { MAX_ENTRIES = 64 };

round_t this_round;

static struct action {
    const char *name;
    int weight;
    void (*perform)(void);
    bool is_left_out;
    long count;
} actions[MAX_ENTRIES];
static int action_count, total_weight;

static struct step {
    round_stage_t stage;
    void (*take)(void);
} steps[MAX_ENTRIES];
static int step_count;

void add_action(const char *name, int weight, void (*perform)(void)) {
    CHECK(action_count < MAX_ENTRIES);
    actions[action_count++] = (struct action){.name = name, .weight = weight, .perform = perform};
    total_weight += weight;
}

void add_step(round_stage_t stage, void (*take)(void)) {
    CHECK(step_count < MAX_ENTRIES);
    steps[step_count++] = (struct step){stage, take};
}

static void reach(round_stage_t stage) {
    for (int i = 0; i < step_count; i++) {
        if (steps[i].stage == stage) steps[i].take();
    }
}

static void perform_random_action(void) {
    struct action *action = actions;
    for (int lot = below(total_weight); lot >= action->weight; action++) lot -= action->weight;
    if (action->is_left_out) return;
    ADD(action->count, 1);
    action->perform();
}

static bool has_tickets(void) { return GET(this_round.ticket_count) < this_round.ticket_limit; }

bool may_close_early(void) {
    return this_round.closes_early && GET(this_round.ticket_count) >= this_round.ticket_limit / 2;
}

void perform_nested_action(void) {
    const caller_t outer = self;
    self.driver = NO_DRIVER;
    if (self.generation++ < LAST_GENERATION) perform_random_action();
    self = outer;
}

void behave_randomly(void) {
    dawdle();
    while (self.generation < LAST_GENERATION && has_tickets() && one_in(4)) perform_random_action();
}

/* They keep their weights, so that the other choices of a seed stay the same. */
bool leave_out_actions(const char *text) {
    bool found = false;
    for (int i = 0; i < action_count; i++) {
        if (strstr(actions[i].name, text) != NULL) found = actions[i].is_left_out = true;
    }
    return found;
}

void print_action_counts(void) {
    for (int i = 0; i < action_count; i++) printf("%12ld %s\n", actions[i].count, actions[i].name);
}

typedef struct driver {
    pthread_t thread;
    int number;
    uint64_t seed;
} driver_t;

static void *drive(void *arg) {
    const driver_t *driver = arg;
    sigset_t none;
    sigemptyset(&none);
    CHECK_OK(pthread_sigmask(SIG_SETMASK, &none, NULL));
    self.driver = driver->number;
    seed_random(driver->seed);
    while (has_tickets()) {
        perform_random_action();
        dawdle();
    }
    return NULL;
}

static void run_drivers(void) {
    driver_t drivers[MAX_DRIVERS];
    const int count = 1 + below(MAX_DRIVERS);
    for (int i = 0; i < count; i++) {
        drivers[i] = (driver_t){.number = i, .seed = random_bits()};
        CHECK_OK(pthread_create(&drivers[i].thread, NULL, drive, &drivers[i]));
    }
    for (int i = 0; i < count; i++) CHECK_OK(pthread_join(drivers[i].thread, NULL));
}

static void check_final_counts(site_t *site) {
    CHECK_OK(thrmgr_drain(site->pool, THRMGR_FOREVER));
    thrmgr_stats_t stats = THRMGR_STATS_INIT;
    CHECK_OK(thrmgr_get_stats(site->pool, &stats));
    CHECK(stats.queued_single + stats.queued_bulk + stats.running == 0);
    CHECK(stats.accepted == (uint64_t)GET(site->accepted));
    CHECK(stats.completed + stats.dropped == stats.accepted);
    const long surplus = (long)stats.completed - GET(site->ran);
    CHECK(surplus >= 0 && surplus <= GET(site->cut_short));
}

/* In order, since a tame round's jobs still use the later pools. */
static void destroy_pools(void) {
    for (int i = 0; i < this_round.shared_sites; i++) {
        site_t *site = &this_round.sites[i];
        if (one_in(4)) site_close(site, THRMGR_DISCARD);
        SET(site->closing, 1);
        thrmgr_destroy(site->pool);
        CHECK(GET(site->workers) == 0 && GET(site->visits) == 0);
    }
}

/* The wait makes no call of the library, which could cover up a lost wake-up. */
static void let_work_finish(void) {
    AWAIT_ZERO(this_round.open);
    for (int i = 0; i < this_round.shared_sites; i++) check_final_counts(&this_round.sites[i]);
}

long run_mixed_round(void) {
    memset(this_round.sites, 0, sizeof this_round.sites);
    this_round.site_count = this_round.ticket_count = 0;
    this_round.is_wild = one_in(2);
    this_round.closes_early = one_in(4);
    this_round.ticket_limit = ONE_OF(8, 32, 128, 512, 512, 2048, MAX_TICKETS / 2);
    this_round.shared_sites = 1 + below(MAX_SHARED_SITES);
    for (int i = 0; i < this_round.shared_sites; i++) site_new(false);
    reach(POOLS_MADE);
    run_drivers();
    reach(DRIVERS_DONE);

    if (this_round.is_wild || one_in(2)) {
        let_work_finish();
        reach(WORK_DONE);
        destroy_pools();
    } else {
        destroy_pools();
        AWAIT_ZERO(this_round.open);
        reach(WORK_DONE);
    }
    /* A pool that one of its own jobs destroyed goes in its own time. */
    WAIT_UNTIL(pool_count() == 0);
    for (int i = 0; i < MAX_SITES; i++) AWAIT_ZERO(this_round.sites[i].workers);
    reach(POOLS_GONE);
    return audit_tickets();
}
