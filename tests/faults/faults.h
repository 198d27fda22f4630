/* Fault injection. A scenario uses one part of the API and copes with any ENOMEM. It runs in a
 * fresh process once for each allocation, thread and descriptor that it needs, with that one
 * denied. */
#ifndef TESTS_FAULTS_FAULTS_H
#define TESTS_FAULTS_FAULTS_H

#include "support/support.h"

/* Denying: inject.c */

typedef enum { NOTHING, ALLOCATIONS, THREADS } resource_t;

/* Fails request number `first`, from 1, and with `for_good` every later one too. */
void deny(resource_t resource, long first, bool for_good);
long denials(void);
/* From now on, remembers each block that is allocated until it is freed. */
void track_blocks(void);
int tracked_blocks(void);

/* Scenarios: scenario.c */

typedef struct scenario {
    const char *name;
    void (*play)(void);
    int kept_blocks; /* what the library keeps for the life of the process */
    const struct scenario *next;
} scenario_t;

/* Defines a scenario. A further argument sets kept_blocks. */
#define SCENARIO(function, ...)                                                          \
    static void function(void);                                                          \
    __attribute__((constructor)) static void add_##function(void) {                      \
        static scenario_t scenario = {.name = #function, .play = function, __VA_ARGS__}; \
        add_scenario(&scenario);                                                         \
    }                                                                                    \
    static void function(void)
void add_scenario(scenario_t *scenario);
const scenario_t *first_scenario(void);

/* Something that is scarce from begin(amount) to end(), which says whether it ran out. */
typedef struct shortage {
    const char *name;
    void (*begin)(long amount);
    bool (*end)(void);
    int error;
} shortage_t;

/* In a child, plays the scenario in the shortage and again after it, and fails the test if anything
 * is lost or leaked. Returns whether the shortage was felt. */
bool play_in_shortage(const scenario_t *scenario, const shortage_t *shortage, long amount);
/* Has any call been refused for want of a resource? */
bool met_refusal(void);

/* True for 0. The only other answer allowed is the shortage's error, with its cause logged. */
#define WORKED(call) worked(call, #call, __FILE__, __LINE__)
/* The same for a call that returns NULL or 0 and sets errno. */
#define WORKED_ERRNO(call) worked((call) ? 0 : errno, #call, __FILE__, __LINE__)
bool worked(int answer, const char *call, const char *file, int line);

/* Waits for callbacks that no call of the scenario sets off, and so none can refuse. A shortage may
 * delay them but not lose them, so it is ended if they are slow to come. */
void await_background(counter_t *calls, int count);

/* An empty, non-blocking pipe, opened before any limit on descriptors. */
extern int spare_pipe[2];

/* A pool, or NULL if it was refused. */
threadpool_t *try_pool(int max_threads, int queue_max);

/* Counts the jobs that were accepted, to compare with their calls. */
typedef struct account {
    tally_t tally;
    counter_t accepted;
} account_t;

/* Submits `times` jobs of the account, with the group and lane of `like`. */
void try_jobs(threadpool_t *pool, account_t *account, thrmgr_job_t like, int times);
/* Returns once a worker stands at the gate, or false if the job was refused. */
bool try_to_hold_a_worker(threadpool_t *pool, gate_t *gate);
#define EXPECT_SETTLED(account)                                                            \
    EXPECT_EQ(counter_get(&(account)->tally.ran) + counter_get(&(account)->tally.dropped), \
              counter_get(&(account)->accepted))

#endif
