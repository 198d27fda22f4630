#include "database.h"

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <thrmgr.h>

enum { CHECK_PERIOD_MS = 2000 };

struct database {
    const char *directory;
    struct limits limits;
    threadpool_t *loader; /* loading or freeing takes seconds, which must not cost a scanner */
    thrmgr_regular_t *check;
    atomic_bool reload_requested;
    struct cl_stat files; /* as they were before the last load */

    /* Guards `current` and every engine's `users`. Only the loader changes `current`. */
    pthread_mutex_t lock;
    struct engine *current;
    struct engine *retired; /* the loader's list; each waits for a scan, so no more than threads */
};

static void free_engine(struct engine *engine) {
    if (engine && engine->clam) cl_engine_free(engine->clam);
    free(engine);
}

static struct engine *load(struct database *database) {
    if (database->files.dir) cl_statfree(&database->files);
    unsigned signatures = 0;
    struct engine *engine = calloc(1, sizeof *engine);
    cl_error_t error = engine && (engine->clam = cl_engine_new()) ? CL_SUCCESS : CL_EMEM;
    if (!error) error = verdict_prepare(engine->clam, &database->limits);
    if (!error) error = cl_statinidir(database->directory, &database->files);
    if (!error) error = cl_load(database->directory, engine->clam, &signatures, CL_DB_STDOPT);
    if (!error) error = cl_engine_compile(engine->clam);
    if (!error) return engine;
    warnx("cannot load %s: %s", database->directory, cl_strerror(error));
    free_engine(engine);
    return NULL;
}

static void reload(struct database *database) {
    struct engine *old = database->current, *loaded = load(database);
    if (!loaded) return;
    pthread_mutex_lock(&database->lock);
    database->current = loaded;
    pthread_mutex_unlock(&database->lock);
    old->next = database->retired;
    database->retired = old;
    warnx("database reloaded");
}

/* A retired engine gains no user, so one that is seen unused stays so. */
static void free_unused(struct database *database) {
    for (struct engine **link = &database->retired, *engine; (engine = *link);) {
        pthread_mutex_lock(&database->lock);
        const bool in_use = engine->users > 0;
        pthread_mutex_unlock(&database->lock);
        if (in_use) {
            link = &engine->next;
        } else {
            *link = engine->next;
            free_engine(engine);
            warnx("old database freed");
        }
    }
}

static void check(void *arg) {
    struct database *database = arg;
    free_unused(database); /* before a load needs the memory */
    if (atomic_exchange(&database->reload_requested, false) || !database->files.dir ||
        cl_statchkdir(&database->files) == 1) {
        reload(database);
        free_unused(database);
    }
}

static bool start_checking(struct database *database) {
    thrmgr_config_t pool = THRMGR_CONFIG_INIT;
    pool.name = "loader";
    pool.max_threads = 1;
    thrmgr_regular_config_t job = THRMGR_REGULAR_CONFIG_INIT;
    job.name = "DBCHECK";
    job.run = check;
    job.arg = database;
    job.period_ms = CHECK_PERIOD_MS;
    int error = thrmgr_create(&pool, &database->loader);
    if (!error) error = thrmgr_regular_start(database->loader, &job, &database->check);
    if ((errno = error)) warn("cannot watch the database");
    return !error;
}

struct database *database_open(const char *directory, const struct limits *limits) {
    struct database *database = calloc(1, sizeof *database);
    if (!database || verdict_init() != CL_SUCCESS) {
        warnx("cannot start libclamav");
        free(database);
        return NULL;
    }
    database->directory = directory;
    database->limits = *limits;
    pthread_mutex_init(&database->lock, NULL);
    database->current = load(database);
    if (database->current && start_checking(database)) return database;
    database_close(database);
    return NULL;
}

struct engine *database_borrow(struct database *database) {
    pthread_mutex_lock(&database->lock);
    struct engine *engine = database->current;
    engine->users++;
    pthread_mutex_unlock(&database->lock);
    return engine;
}

void database_return(struct database *database, struct engine *engine) {
    pthread_mutex_lock(&database->lock);
    const bool is_spent = --engine->users == 0 && engine != database->current;
    pthread_mutex_unlock(&database->lock);
    if (is_spent) thrmgr_regular_wake(database->check);
}

void database_reload(struct database *database) {
    atomic_store(&database->reload_requested, true);
    thrmgr_regular_wake(database->check);
}

void database_close(struct database *database) {
    thrmgr_regular_stop(database->check);
    thrmgr_destroy(database->loader);
    if (database->files.dir) cl_statfree(&database->files);
    free_unused(database);
    free_engine(database->current);
    pthread_mutex_destroy(&database->lock);
    free(database);
}
