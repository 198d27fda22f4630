/* The stress test is a series of short rounds, each made from the seed and its own number.
 *
 * In a mixed round, driver threads perform random actions on a few pools, and so do the jobs that
 * they submit. Each piece of work carries a ticket, on which the invariants are checked.
 *
 * A mixed round is tame or wild. In a tame one, work waits only for its own pool or a later one, so
 * no cycle can form and EDEADLK is a fault. In a wild one anything may wait for anything, and the
 * library has to break the cycles. */
#ifndef TESTS_STRESS_STRESS_H
#define TESTS_STRESS_STRESS_H

#include "support/support.h"

enum { IS_SANITIZED = UNDER_TSAN + UNDER_ASAN };

/* Failing: check.c */

#define CHECK(condition) \
    ((condition) ? (void)0 : stress_fail("%s:%d: %s", __FILE__, __LINE__, #condition))
#define CHECK_ANSWER(answer, condition)                                                       \
    ((condition) ? (void)0                                                                    \
                 : stress_fail("%s:%d: answer %d (%s) breaks %s", __FILE__, __LINE__, answer, \
                               strerror(answer), #condition))
#define CHECK_OK(call)                     \
    do {                                   \
        const int error_ = (call);         \
        CHECK_ANSWER(error_, error_ == 0); \
    } while (0)

/* Prints the message, the options that repeat the round and the state of the pools, and aborts. */
__attribute__((noreturn, format(printf, 1, 2))) void stress_fail(const char *format, ...);
/* Names the round for stress_fail, and fails it if the next has not begun within the limit. */
void watch_round(uint64_t seed, long number, int limit_seconds);

/* The checker's shared counters. Under TSan they must order nothing, or they would hide the
 * library's races. */
#define ORDER (UNDER_TSAN ? __ATOMIC_RELAXED : __ATOMIC_SEQ_CST)
#define ADD(counter, amount) __atomic_add_fetch(&(counter), amount, ORDER)
#define GET(counter) __atomic_load_n(&(counter), ORDER)
#define SET(counter, value) __atomic_store_n(&(counter), value, ORDER)
/* Counting down to zero hands what the threads wrote to the one that waits, and to no other. */
#define COUNT_DOWN(counter) __atomic_sub_fetch(&(counter), 1, __ATOMIC_RELEASE)
#define AWAIT_ZERO(counter) WAIT_UNTIL(__atomic_load_n(&(counter), __ATOMIC_ACQUIRE) == 0)

/* Chance: random.c. Each thread has its own stream, and each ticket starts a new one. */

void seed_random(uint64_t seed);
uint64_t random_bits(void);
int below(int limit);
bool one_in(int odds);
#define ONE_OF(...) ((const int[]){__VA_ARGS__}[below(COUNT_OF(((const int[]){__VA_ARGS__})))])
/* Takes no time, or spins, yields or sleeps for a moment. */
void dawdle(void);

typedef struct patience {
    int ms;
    double since;
} patience_t;

/* A time limit for a call that is about to be made: none, zero or a short one. */
patience_t random_patience(void);
patience_t endless_patience(void);
/* May a call with this limit have given up with this answer? */
bool gave_up(int answer, patience_t patience);

/* Pools, and what the checker knows of them: site.c */

enum { MAX_DRIVERS = 6, MAX_SHARED_SITES = 3, MAX_SITES = 32, NO_DRIVER = -1 };

typedef struct site {
    threadpool_t *pool;
    int index;
    int thread_limit; /* no resize goes above it */
    int queue_max;
    bool is_private;
    int workers;                     /* between their start and stop hooks */
    int busy_workers;                /* in their start hook, or running work */
    int ousted;                      /* at least those that left for a resize or a pthread_exit */
    int visits;                      /* jobs and events that are running */
    int closing, closed, discarding; /* -ing is set before the call, -ed after it */
    const void *exclusive_holder;
    int holder_may_be_waiting;
    long accepted, ran, dropped;
    long cut_short; /* dropped tickets whose job may have started, and so counts as completed */
    long entered_bound, left_bound;
    int owed[MAX_DRIVERS];            /* each driver's jobs that have yet to end */
    int last_started[MAX_DRIVERS][2]; /* by lane; kept only where there is one worker */
} site_t;

/* A pool with random settings, or NULL if the round has had its fill. */
site_t *site_new(bool is_private);
/* A shared pool that the caller may use and wait for. */
site_t *random_site(void);
void site_close(site_t *site, thrmgr_close_t mode);

/* The calling thread: site.c */

typedef struct caller {
    int driver;        /* its number, outside any callback; else NO_DRIVER */
    site_t *worker_of; /* NULL off a worker */
    int depth;         /* of callbacks on its stack */
    int waits_for_all; /* calls of thrmgr_group_waitforall on its stack */
    site_t *site;      /* these three are of the innermost callback */
    struct ticket *ticket;
    int generation;
} caller_t;

extern __thread caller_t self;

/* Every job and event runs between these two. */
caller_t visit_begin(site_t *site, int generation);
void visit_end(caller_t outer);

/* Work: ticket.c */

/* Work of this generation performs no actions, so every round comes to an end. */
enum { LAST_GENERATION = 4 };

/* A group, and what the checker knows of it. */
typedef struct team {
    jobgroup_t *group;
    bool is_classic, may_terminate;
    int terminating, terminated;
    int open; /* tickets that are neither refused nor ended */
    int accepted, last_finishers;
} team_t;

typedef struct ticket {
    site_t *site;
    team_t *team;
    thrmgr_lane_t lane;
    void (*body)(struct ticket *ticket); /* NULL performs random actions */
    void *data;
    int number, driver, generation;
    uint64_t seed;
    bool is_job;           /* counts in the pool's statistics */
    bool is_bounded;       /* counts toward the pool's bound until it ends */
    bool is_ordered;       /* starts after the driver's earlier jobs of its lane */
    const int *cancelling; /* set before anything but its pool or team cancels it */
    int accepted, calls;
    bool ended; /* not atomic: TSan checks that the library orders its readers */
} ticket_t;

/* NULL once the round has used up its tickets. Each is then passed to ticket_answer. */
ticket_t *ticket_new(site_t *site, team_t *team);
/* The ticket as a job of its pool, to be submitted with this time limit. */
thrmgr_job_t ticket_as_job(ticket_t *ticket, patience_t patience);
void ticket_answer(ticket_t *ticket, bool accepted);
void ticket_run(void *arg);
void ticket_drop(void *arg);
/* Fails unless each ticket of the round got one call if accepted and none if not. Returns how many
 * were accepted. */
long audit_tickets(void);

/* Submitting, with the answer checked: features/submit.c and features/classic.c */

bool submit_ticket(ticket_t *ticket, patience_t patience);
/* Checks the answer of any call that offers a job. `too_late` is is_too_late() before the call. */
void check_admission(const ticket_t *ticket, int answer, patience_t patience, bool too_late);
bool is_too_late(const ticket_t *ticket);
void classic_handler(void *arg);
/* NULL if the round has had its fill: features/groups.c */
team_t *team_new(bool is_classic);
team_t *random_shared_team(void);

/* Rounds: mixed.c, flood.c and liveness.c. Each returns how much work it checked. */

typedef struct round {
    bool is_wild, closes_early;
    int shared_sites, site_count;
    site_t sites[MAX_SITES];
    int ticket_limit, ticket_count;
    int open; /* tickets, and other things that may yet make calls */
} round_t;

enum { MAX_TICKETS = 8192 };
extern round_t this_round;

long run_mixed_round(void);
long run_flood_round(void);
long run_liveness_round(void);
/* Performs an action while the caller holds something that others may be waiting for. */
void perform_nested_action(void);
/* Is this the latter half of a round in which things are closed while in use? */
bool may_close_early(void);
/* Dawdles, and may perform a few actions if the caller's generation allows. */
void behave_randomly(void);
/* Returns false if no name contains the text. */
bool leave_out_actions(const char *text);
void print_action_counts(void);

/* Defines something that drivers and jobs do, with a chance in proportion to its weight. */
#define ACTION(name, weight)                                                                       \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void) { add_action(#name, weight, name); } \
    static void name(void)
void add_action(const char *name, int weight, void (*perform)(void));

typedef enum {
    POOLS_MADE,   /* before the drivers start */
    DRIVERS_DONE, /* work is still running */
    WORK_DONE,    /* no call is under way; the pools may or may not be destroyed */
    POOLS_GONE
} round_stage_t;

/* Defines a step that the main thread takes at one stage of each mixed round. */
#define AT_STAGE(stage, name)                                                            \
    static void name(void);                                                              \
    __attribute__((constructor)) static void add_##name(void) { add_step(stage, name); } \
    static void name(void)
void add_step(round_stage_t stage, void (*take)(void));

#endif
