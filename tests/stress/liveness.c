/* Liveness rounds. They judge by counts and by states in which nothing moves, never by latency, so
 * a loaded machine cannot fail them. */
#include "stress.h"

/* Where work comes from. */
enum origin { SINGLE_JOB, BULK_JOB, FORK, EVENT, ORIGIN_COUNT };

enum { MAX_PARTS = 8, ROOMY = 256 };

/* A thread that waits for a CPU is awake. The library's sleeps on the way to a job are far shorter
 * than this many looks, which are a millisecond apart. */
enum { STILL_LOOKS = 3000 };

/* Makes no call of the library, which could cover up a lost wake-up. */
static void await_progress(const counter_t *progress, int goal, const char *fault) {
    for (int seen = -1, still = 0; seen < goal;) {
        const int now = counter_get(progress);
        if (now != seen) {
            seen = now;
            still = 0;
            continue;
        }
        usleep(1000);
        if (count_threads(thread_is_awake) <= 1 && ++still == STILL_LOOKS) {
            stress_fail("%s: every thread sleeps, at %d of %d", fault, seen, goal);
        }
    }
}

/* A source of work, with a group or a strand of its own. */
typedef struct part {
    enum origin origin;
    threadpool_t *pool;
    jobgroup_t *group;
    thrmgr_strand_t *strand;
    thrmgr_fn run;
    long last_turn;
} part_t;

static part_t parts[MAX_PARTS];
static int part_count;
static counter_t progress;

static void make_parts(threadpool_t *pool, int count, thrmgr_fn run) {
    part_count = count;
    progress = (counter_t){0};
    for (part_t *part = parts; part < parts + count; part++) {
        *part = (part_t){.origin = below(ORIGIN_COUNT), .pool = pool, .run = run};
        if (part->origin == FORK) CHECK((part->group = thrmgr_group_new()) != NULL);
        if (part->origin != EVENT) continue;
        thrmgr_strand_config_t config = THRMGR_STRAND_CONFIG_INIT;
        config.quantum = ONE_OF(0, 1, 20);
        CHECK_OK(thrmgr_strand_create(pool, &config, &part->strand));
    }
}

static void end_parts(threadpool_t *pool) {
    CHECK_OK(thrmgr_drain(pool, THRMGR_FOREVER));
    for (part_t *part = parts; part < parts + part_count; part++) {
        thrmgr_group_release(part->group);
        thrmgr_strand_release(part->strand);
    }
    thrmgr_destroy(pool);
}

/* A grouped job is a fork if the caller is a job of the pool. */
static void offer(part_t *part) {
    const thrmgr_job_t job = {.run = part->run,
                              .arg = part,
                              .group = part->group,
                              .lane = part->origin == BULK_JOB ? THRMGR_BULK : THRMGR_SINGLE};
    CHECK_OK(part->strand != NULL ? thrmgr_strand_submit(part->strand, &job, 0)
                                  : thrmgr_submit(part->pool, &job, 0));
}

/* No idle worker beside work that may start: as many pieces of work as there are workers all block
 * until the last has started. */

static int offered;

static void offer_next(void) {
    const int index = ADD(offered, 1) - 1;
    if (index < part_count) offer(&parts[index]);
}

static void meet(void *unused) {
    (void)unused;
    offer_next();
    offer_next();
    counter_add(&progress, 1);
    counter_wait(&progress, part_count);
}

static long hold_meetings(void) {
    const int count = 2 + below(MAX_PARTS - 1);
    threadpool_t *pool = pool_from((thrmgr_config_t){
        .max_threads = count, .queue_max = ROOMY, .idle_timeout_ms = ONE_OF(1, THRMGR_FOREVER)});
    make_parts(pool, count, meet);
    const int meetings = 1 + below(8);
    for (int i = 0; i < meetings; i++) {
        progress = (counter_t){0};
        SET(offered, 0);
        const bool piles_up = one_in(3);
        if (piles_up) CHECK_OK(thrmgr_exclusive_begin(pool, THRMGR_FOREVER));
        for (int left = 1 + below(count); left > 0; left--) {
            offer_next();
            dawdle();
        }
        if (piles_up) CHECK_OK(thrmgr_exclusive_end(pool));
        await_progress(&progress, count, "a worker is idle beside work that may start");
        CHECK_OK(thrmgr_drain(pool, THRMGR_FOREVER));
        dawdle();
    }
    end_parts(pool);
    return (long)meetings * count;
}

/* Nothing starves: every source always has work queued, and each has to get its turns. There is one
 * worker, since with two a preempted one could hold a source's work for any number of turns. */

/* Events may be held back until jobs have run for 10 ms and a tick of the coarse clock, which is
 * 1,000 turns of this length. A loaded machine makes the turns longer, and so fewer. */
static const double turn_ms = 0.02;
enum { TURNS_EACH = 30, MOST_TURNS_BETWEEN = 2000 * MAX_PARTS };

static long turns;
static int turns_of[MAX_PARTS];

static void take_a_turn(void *arg) {
    part_t *part = arg;
    part->last_turn = ++turns;
    if (++turns_of[part - parts] == TURNS_EACH) counter_add(&progress, 1);
    if (counter_get(&progress) == part_count) return;
    for (const part_t *other = parts; other < parts + part_count; other++) {
        if (turns - other->last_turn > MOST_TURNS_BETWEEN) {
            stress_fail("work of origin %d starves", other->origin);
        }
    }
    offer(part);
    const double until = now_ms() + turn_ms;
    while (now_ms() < until) continue;
}

static void offer_all(void *unused) {
    (void)unused;
    for (int i = 0; i < 2 * part_count; i++) offer(&parts[i % part_count]);
}

static long compete_for_a_worker(void) {
    threadpool_t *pool = pool_new(1, ROOMY);
    make_parts(pool, 2 + below(MAX_PARTS - 1), take_a_turn);
    turns = 0;
    memset(turns_of, 0, sizeof turns_of);
    CHECK_OK(thrmgr_run(pool, offer_all, NULL));
    await_progress(&progress, part_count, "a source of work has been forgotten");
    end_parts(pool);
    return turns;
}

/* No EDEADLK without a cycle: the only worker of each pool waits for the next pool, for long enough
 * to join the wait graph. The last stands at a gate, so every wait can end. */

enum wait { FOR_GROUP, FOR_DRAIN, FOR_ROOM, FOR_STRAND, FOR_EXCLUSIVE, WAIT_COUNT };

typedef struct link {
    threadpool_t *pool;
    thrmgr_strand_t *strand;
    enum wait wait; /* how the link before it waits for it */
} link_t;

static link_t links[MAX_PARTS];
static gate_t chain_start, chain_end;

static void wait_for(const link_t *link) {
    thrmgr_job_t job = {.run = do_nothing};
    if (link->wait == FOR_GROUP) {
        CHECK((job.group = thrmgr_group_new()) != NULL);
        CHECK_OK(thrmgr_submit(link->pool, &job, THRMGR_FOREVER));
        CHECK_OK(thrmgr_group_wait(job.group, THRMGR_FOREVER));
        thrmgr_group_release(job.group);
    } else if (link->wait == FOR_DRAIN) {
        CHECK_OK(thrmgr_drain(link->pool, THRMGR_FOREVER));
    } else if (link->wait == FOR_EXCLUSIVE) {
        CHECK_OK(thrmgr_exclusive_begin(link->pool, THRMGR_FOREVER));
        CHECK_OK(thrmgr_exclusive_end(link->pool));
    } else {
        for (int i = 0; i < 2; i++) {
            CHECK_OK(link->wait == FOR_ROOM
                         ? thrmgr_submit(link->pool, &job, THRMGR_FOREVER)
                         : thrmgr_strand_submit(link->strand, &job, THRMGR_FOREVER));
        }
    }
}

static void be_a_link(void *next) {
    gate_pass(&chain_start);
    next != NULL ? wait_for(next) : gate_pass(&chain_end);
    counter_add(&progress, 1);
}

static long wait_in_a_chain(void) {
    const int count = 3 + below(MAX_PARTS - 2);
    progress = (counter_t){0};
    chain_start = chain_end = (gate_t){0};
    for (int i = 0; i < count; i++) {
        threadpool_t *pool = pool_new(1, 2);
        links[i] = (link_t){pool, strand_new(pool, 1), below(WAIT_COUNT)};
        CHECK_OK(thrmgr_run(pool, be_a_link, i + 1 < count ? &links[i + 1] : NULL));
    }
    counter_wait(&chain_start.arrived, count);
    gate_open(&chain_start);
    usleep(2000 + below(4000));
    gate_open(&chain_end);
    await_progress(&progress, count, "a wait has missed its end");
    for (int i = 0; i < count; i++) {
        thrmgr_strand_release(links[i].strand);
        thrmgr_destroy(links[i].pool);
    }
    return count;
}

long run_liveness_round(void) {
    long jobs = hold_meetings();
    jobs += compete_for_a_worker();
    return jobs + wait_in_a_chain();
}
