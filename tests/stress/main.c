/* Runs rounds until the time and the job count are both reached, and watches the process for
 * growth. */
#include <getopt.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <time.h>

#include "footprint.h"
#include "stress.h"

enum { KIB = 1024, MIB = 1024 * KIB, ROUNDS_PER_FLOOD = 16, REPORTS = 20, USAGE_STATUS = 2 };

/* What glibc may come to keep: arenas, cached stacks and per-thread free lists (240 KiB). A leak
 * grows past any fixed allowance. */
static const footprint_t allowance = {
    .heap = (IS_SANITIZED ? 32 : 384) * KIB, .resident = 64 * MIB, .mappings = 256};

static const char usage[] =
    "usage: stress [OPTION]...\n"
    "  --seed=N     the source of every random choice (default: the time)\n"
    "  --seconds=N  run at least this long (default: 10, or 0 with --jobs)\n"
    "  --jobs=N     run at least this many jobs, such as 1e9\n"
    "  --cpus=N     use only this many CPUs\n"
    "  --round=N    repeat this one round, from 1\n"
    "  --hang=N     fail a round that takes this many seconds (default: 60)\n"
    "  --without=A  leave out the actions whose names contain A; may be repeated\n"
    "  --actions    print how often each action was performed\n";

static struct {
    long seed, seconds, jobs, cpus, round, hang, actions;
} options = {.seconds = -1, .hang = 60};

static long parse_count(const char *text) {
    char *end;
    const double value = strtod(text, &end);
    if (end != text && *end == '\0' && value >= 0 && value <= 1e15) return (long)value;
    (void)fprintf(stderr, "stress: '%s' is not a number from 0 to 1e15\n", text);
    exit(USAGE_STATUS);
}

static void parse_options(int argc, char **argv) {
    static const struct option known[] = {
        {"seed", required_argument, NULL, 0},      {"seconds", required_argument, NULL, 0},
        {"jobs", required_argument, NULL, 0},      {"cpus", required_argument, NULL, 0},
        {"round", required_argument, NULL, 0},     {"hang", required_argument, NULL, 0},
        {"actions", no_argument, NULL, 0},         {"help", no_argument, NULL, 'h'},
        {"without", required_argument, NULL, 'w'}, {0}};
    long *const values[] = {&options.seed,  &options.seconds, &options.jobs,   &options.cpus,
                            &options.round, &options.hang,    &options.actions};
    options.seed = time(NULL);
    int index;
    int found;
    while ((found = getopt_long(argc, argv, "", known, &index)) == 0 || found == 'w') {
        if (found == 0) {
            *values[index] = known[index].has_arg ? parse_count(optarg) : 1;
        } else if (!leave_out_actions(optarg)) {
            (void)fprintf(stderr, "stress: no action's name contains '%s'\n", optarg);
            exit(USAGE_STATUS);
        }
    }
    if (found != -1 || optind < argc) {
        (void)fputs(usage, found == 'h' ? stdout : stderr);
        exit(found == 'h' ? EXIT_SUCCESS : USAGE_STATUS);
    }
    if (options.seconds < 0) options.seconds = options.jobs == 0 ? 10 : 0;
}

/* Keeps `wanted` of the CPUs, or all for 0, and returns how many that is. */
static int limit_cpus(long wanted) {
    cpu_set_t cpus;
    CHECK(sched_getaffinity(0, sizeof cpus, &cpus) == 0);
    for (int cpu = 0; wanted > 0 && CPU_COUNT(&cpus) > wanted; cpu++) CPU_CLR(cpu, &cpus);
    CHECK(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
    return CPU_COUNT(&cpus);
}

typedef struct totals {
    long rounds, last_number, mixed_jobs, flood_jobs;
} totals_t;

/* A run that is falling behind its job count skips ahead, until every second round is a flood. */
static long next_number(const totals_t *totals, double seconds) {
    if (options.round != 0) return options.round;
    const double share_done = (double)(totals->mixed_jobs + totals->flood_jobs) / options.jobs;
    const bool is_behind = options.jobs != 0 && share_done * options.seconds <= seconds;
    const long past_flood = totals->last_number % ROUNDS_PER_FLOOD;
    return totals->last_number + (is_behind && past_flood != 0 ? ROUNDS_PER_FLOOD - past_flood : 1);
}

static void run_round(totals_t *totals, long number) {
    totals->rounds++;
    totals->last_number = number;
    watch_round(options.seed, number, (int)options.hang);
    seed_random(options.seed);
    seed_random(random_bits() + number);
    if (number % ROUNDS_PER_FLOOD == 0) {
        totals->flood_jobs += run_flood_round();
    } else if (number % ROUNDS_PER_FLOOD == ROUNDS_PER_FLOOD / 2) {
        totals->mixed_jobs += run_liveness_round();
    } else {
        totals->mixed_jobs += run_mixed_round();
    }
}

static void report(double seconds, const totals_t *totals, const footprint_t *start) {
    /* Threads may be on their way out, and the background thread lingers for a second. */
    footprint_t now = footprint();
    const double until = now_ms() + options.hang * 500.0;
    while ((now.threads > start->threads || now.descriptors > start->descriptors) &&
           now_ms() < until) {
        pause_briefly();
        now = footprint();
    }
    printf("%7.0f %8ld %11ld %12ld %9ld %8ld %7ld %4ld %5ld\n", seconds, totals->rounds,
           totals->mixed_jobs, totals->flood_jobs, now.heap / KIB, now.resident / KIB, now.threads,
           now.descriptors, now.mappings);
    CHECK(now.heap <= start->heap + allowance.heap);
    CHECK(now.threads <= start->threads);
    CHECK(now.descriptors <= start->descriptors);
    if (IS_SANITIZED) return; /* they keep a history of their own */
    CHECK(now.resident <= start->resident + allowance.resident);
    CHECK(now.mappings <= start->mappings + allowance.mappings);
}

int main(int argc, char **argv) {
    parse_options(argc, argv);
    CHECK(setvbuf(stdout, NULL, _IOLBF, 0) == 0);
    printf("stress --seed=%ld --cpus=%d\n", options.seed, limit_cpus(options.cpus));
    puts("seconds   rounds  mixed jobs   flood jobs  heap KiB  RSS KiB threads  fds  maps");
    /* Only the drivers take it. */
    sigset_t interruption;
    sigemptyset(&interruption);
    sigaddset(&interruption, SIGALRM);
    CHECK_OK(pthread_sigmask(SIG_BLOCK, &interruption, NULL));

    watch_round(options.seed, 0, (int)options.hang);
    const footprint_t start = footprint();
    const double began = now_ms();
    const double interval = options.seconds > 3 * REPORTS ? (double)options.seconds / REPORTS : 3;
    totals_t totals = {0};
    double seconds = 0;
    double reported = -interval;
    for (bool done = false; !done;) {
        run_round(&totals, next_number(&totals, seconds));
        seconds = (now_ms() - began) / 1e3;
        done = seconds >= (double)options.seconds &&
               totals.mixed_jobs + totals.flood_jobs >= options.jobs;
        if (!done && seconds < reported + interval) continue;
        report(seconds, &totals, &start);
        reported = seconds;
    }
    if (options.actions) print_action_counts();
    printf("passed: %ld jobs\n", totals.mixed_jobs + totals.flood_jobs);
    return EXIT_SUCCESS;
}
