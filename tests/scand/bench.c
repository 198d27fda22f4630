/* Times scand beside clamd. docs/scand.md has the method and the figures. */
#include "daemon.h"

enum { FILES = 20000, INFECT_EVERY = 100, THREADS = 10, MOST_SAMPLES = 99, RELOADS = 21 };

struct samples {
    int count;
    double ms[MOST_SAMPLES];
};

static int ascending(const void *left, const void *right) {
    const double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

/* Returns the median. */
static double report(const char *label, struct samples *samples) {
    qsort(samples->ms, samples->count, sizeof *samples->ms, ascending);
    const double median = samples->ms[samples->count / 2];
    printf("%-42s median %8.1f ms, from %.1f to %.1f in %d runs\n", label, median, samples->ms[0],
           samples->ms[samples->count - 1], samples->count);
    return median;
}

/* Each run has a new daemon, since the engine remembers the clean files that it has seen. */
static void compare_scans(const char *mode, int threads) {
    const char *setting = getenv("ROUNDS");
    const long rounds = setting ? strtol(setting, NULL, 10) : 3;
    assert_in_range(rounds, 1, MOST_SAMPLES);
    struct samples scand = {0}, clamd = {0};
    plant_tree(FILES, INFECT_EVERY);
    for (int i = 0; i < 2 * rounds; i++) {
        struct samples *samples = i % 2 == i / 2 % 2 ? &scand : &clamd;
        if (samples == &scand)
            start_scand(text("--threads %d", threads));
        else
            start_clamd(text("MaxThreads %d", threads));
        const double start = now_ms();
        const char *output = run(text(CLAMDSCAN " %s tree", mode), 1);
        samples->ms[samples->count++] = now_ms() - start;
        assert_int_equal(count_of(output, FOUND), FILES / INFECT_EVERY);
        stop_daemon();
    }
    const double ours = report("scand", &scand);
    printf("scand is %.2f times as fast\n", report("clamd", &clamd) / ours);
}

SCAND_TEST(multiscan) { compare_scans("--multiscan", THREADS); }

SCAND_TEST(plain) { compare_scans("", THREADS); }

SCAND_TEST(one_thread) { compare_scans("", 1); }

/* After each RELOAD, scans one file back to back until the new signature finds it. */
static void time_reloads(const char *label, int reloads) {
    struct samples pauses = {0}, delays = {0};
    for (int i = 0; i < reloads; i++) {
        const char *marker = text("reload-number-%03d", i);
        write_file("probe", marker);
        assert_contains(ask("zSCAN probe|"), ": OK|");
        add_signature(text("Reload%d", i), marker);
        const double start = now_ms();
        assert_string_equal(ask("zRELOAD|"), "RELOADING|");
        double pause = 0, last = start;
        for (bool found = false; !found;) {
            found = strstr(ask("zSCAN probe|"), "FOUND") != NULL;
            const double now = now_ms();
            if (now - last > pause) pause = now - last;
            last = now;
        }
        pauses.ms[pauses.count++] = pause;
        delays.ms[delays.count++] = last - start;
    }
    report(text("%s: longest wait", label), &pauses);
    report(text("%s: new verdict after", label), &delays);
}

SCAND_TEST(reload_scand) {
    start_scand(text("--threads %d", THREADS));
    time_reloads("scand", RELOADS);
}

SCAND_TEST(reload_clamd_concurrent) {
    start_clamd("ConcurrentDatabaseReload yes");
    time_reloads("clamd, concurrent", RELOADS);
}

/* It waits out the idle timeout, which is 30 s by default. */
SCAND_TEST(reload_clamd_blocking) {
    start_clamd("ConcurrentDatabaseReload no\nIdleTimeout 5");
    time_reloads("clamd, blocking", 1);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
