/* Statistics and hooks, with everything that they are lent freed as early as the rules allow. */
#include <fcntl.h>

#include "stress/stress.h"

enum { ALIVE = 0x600d };

/* Stands for an engine, or for the context of the hooks. */
static int *token_new(void) {
    int *token = malloc(sizeof *token);
    CHECK(token != NULL);
    *token = ALIVE;
    return token;
}

static void token_free(int *token) {
    if (token != NULL) *(volatile int *)token = 0;
    free(token);
}

static void check_limits(void *unused, const char *name, const thrmgr_stats_t *stats) {
    (void)unused;
    CHECK(name[0] != '\0');
    CHECK(stats->queued_single >= 0 && stats->queued_bulk >= 0 && stats->running >= 0);
    CHECK(stats->threads_idle >= 0 && stats->threads_idle <= stats->threads_live);
    CHECK(stats->completed + stats->dropped <= stats->accepted);
}

ACTION(read_statistics, 40) {
    site_t *site = random_site();
    thrmgr_stats_t stats = THRMGR_STATS_INIT;
    CHECK_OK(thrmgr_get_stats(site->pool, &stats));
    check_limits(NULL, "shared", &stats);
    CHECK(stats.threads_live <= site->thread_limit);
    /* Each worker may have queued one job beyond the bound. */
    const int beyond = site->thread_limit;
    CHECK(stats.queued_single + stats.queued_bulk <= site->queue_max + beyond);
    CHECK(stats.queued_bulk <= (site->queue_max > 1 ? site->queue_max / 2 : 1) + beyond);
}

ACTION(visit_every_pool, 5) { CHECK_OK(thrmgr_foreach_stats(check_limits, NULL)); }

ACTION(print_statistics, 5) {
    const int sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
    CHECK(thrmgr_printstats(sink, '\n') == 0);
    close(sink);
}

ACTION(format_statistics, 3) {
    char *text;
    CHECK_OK(thrmgr_format_stats(ONE_OF(THRMGR_FORMAT_CLAMD, THRMGR_FORMAT_PROMETHEUS), &text));
    CHECK(text[strlen(text) - 1] == '\n');
    free(text);
}

static void check_overdue(void *unused, const char *name, const char *file, uint64_t age_ms) {
    (void)unused;
    CHECK(strlen(name) <= THRMGR_COMMAND_LIMIT && strlen(file) <= THRMGR_FILENAME_LIMIT);
    CHECK(age_ms >= 1);
    dawdle();
}

ACTION(set_a_watchdog, 2) {
    site_t *site = random_site();
    const int answer = thrmgr_set_watchdog(site->pool, 1, one_in(3) ? NULL : check_overdue, NULL);
    CHECK_ANSWER(answer, answer == 0 || (answer == ESHUTDOWN && GET(site->closing)));
}

ACTION(name_the_task_and_engine, 60) {
    char *name = strdup("a\nname");
    thrmgr_setactivetask(name, one_in(2) ? name : NULL);
    free(name);
    int *engine = token_new();
    thrmgr_setactiveengine((const struct cl_engine *)engine);
    dawdle();
    thrmgr_setactiveengine(NULL);
    token_free(engine);
}

static void check_log(void *context, int level, const char *message) {
    (void)level;
    CHECK(*(int *)context == ALIVE && strchr(message, '\n') == NULL);
}

static int measure_engine(void *context, const struct cl_engine *engine, size_t *used,
                          size_t *total) {
    dawdle();
    CHECK(*(int *)context == ALIVE && *(const int *)engine == ALIVE);
    *used = *total = 1;
    return 0;
}

ACTION(replace_the_hooks, 3) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static int *context;
    if (pthread_mutex_trylock(&mutex) != 0) return;
    thrmgr_hooks_t hooks = THRMGR_HOOKS_INIT;
    hooks.context = one_in(4) ? NULL : token_new();
    hooks.log_level = THRMGR_LOG_DEBUG;
    hooks.log = check_log;
    hooks.engine_memory = measure_engine;
    CHECK_OK(thrmgr_set_hooks(hooks.context != NULL ? &hooks : NULL));
    token_free(context);
    context = hooks.context;
    pthread_mutex_unlock(&mutex);
}
