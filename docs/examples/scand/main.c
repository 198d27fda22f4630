/* scand: a small virus-scanning daemon on libthrmgr and libclamav. See docs/scand.md. */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "database.h"
#include "listener.h"
#include "server.h"

enum { EXIT_USAGE = 2, FAN_OUT_PER_THREAD = 8 };

/* libclamav takes no file of 2 GiB, and each level of packing costs stack. */
enum { MOST_SCAN_BYTES = 2000 << 20, MOST_RECURSION = 100 };

struct options {
    const char *socket, *database;
    int threads, idle_seconds;
    struct limits limits;
};

static _Noreturn void usage(void) {
    errx(EXIT_USAGE,
         "usage: --socket PATH --database DIR [--threads N] [--idle-timeout SECONDS]\n"
         "    [--max-scansize BYTES] [--max-recursion N] [--max-files N] [--max-scantime MS]");
}

static int parse_count(const char *option, const char *text, int most) {
    char *end;
    const long value = strtol(text, &end, 10);
    if (*end || value < 1 || value > most) errx(EXIT_USAGE, "%s is from 1 to %d", option, most);
    return (int)value;
}

static struct options parse_options(int argc, char **argv) {
    static const struct option known[] = {{"socket", required_argument, NULL, 's'},
                                          {"database", required_argument, NULL, 'd'},
                                          {"threads", required_argument, NULL, 't'},
                                          {"idle-timeout", required_argument, NULL, 'i'},
                                          {"max-scansize", required_argument, NULL, 'S'},
                                          {"max-recursion", required_argument, NULL, 'R'},
                                          {"max-files", required_argument, NULL, 'N'},
                                          {"max-scantime", required_argument, NULL, 'T'},
                                          {0}};
    struct options options = {
        .idle_seconds = 30,
        .limits = {.scan_bytes = 400 << 20, .recursion = 17, .files = 10000, .scan_ms = 120000}};
    for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        switch (option) {
        case 's':
            options.socket = optarg;
            break;
        case 'd':
            options.database = optarg;
            break;
        case 't':
            options.threads = parse_count("--threads", optarg, THRMGR_THREADS_LIMIT);
            break;
        case 'i':
            options.idle_seconds = parse_count("--idle-timeout", optarg, INT_MAX / 1000);
            break;
        case 'S':
            options.limits.scan_bytes = parse_count("--max-scansize", optarg, MOST_SCAN_BYTES);
            break;
        case 'R':
            options.limits.recursion = parse_count("--max-recursion", optarg, MOST_RECURSION);
            break;
        case 'N':
            options.limits.files = parse_count("--max-files", optarg, INT_MAX);
            break;
        case 'T':
            options.limits.scan_ms = parse_count("--max-scantime", optarg, INT_MAX);
            break;
        default:
            usage();
        }
    }
    if (optind < argc || !options.socket || !*options.socket || !options.database) usage();
    return options;
}

static void log_message(void *context, int level, const char *message) {
    (void)context;
    (void)level;
    warnx("%s", message);
}

/* Returns false if it could not listen, and otherwise after SIGTERM or SIGINT. */
static bool serve(const struct server *server, const char *path) {
    /* The library's threads block these signals, so they can only arrive here. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    if ((errno = listener_open(server, path))) {
        warn("cannot listen on %s", path);
        return false;
    }
    int received;
    sigwait(&signals, &received);
    return true;
}

int main(int argc, char **argv) {
    const struct options options = parse_options(argc, argv);
    /* A client can have any file read with the daemon's rights, so the socket is the owner's. */
    umask(S_IRWXG | S_IRWXO);

    thrmgr_hooks_t hooks = THRMGR_HOOKS_INIT;
    hooks.log = log_message;
    thrmgr_config_t config = THRMGR_CONFIG_INIT;
    config.name = "scand";
    config.max_threads = options.threads;
    thrmgr_stats_t stats = THRMGR_STATS_INIT;
    struct server server = {.idle_timeout_ms = options.idle_seconds * 1000};
    if ((errno = thrmgr_set_hooks(&hooks)) || (errno = thrmgr_create(&config, &server.pool)) ||
        (errno = thrmgr_get_stats(server.pool, &stats)))
        err(EXIT_FAILURE, "cannot create the pool");
    server.fan_out = FAN_OUT_PER_THREAD * stats.max_threads;

    server.database = database_open(options.database, &options.limits);
    const bool served = server.database && serve(&server, options.socket);

    /* Closing the pool shuts down every strand: the listener and the connections free themselves.
     */
    thrmgr_close(server.pool, THRMGR_DISCARD);
    thrmgr_destroy(server.pool);
    if (server.database) database_close(server.database);
    return served ? EXIT_SUCCESS : EXIT_FAILURE;
}
