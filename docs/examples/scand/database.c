#include "database.h"

#include <err.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

/* No scan starts while a swap waits for the running ones, so the wait has a limit, and the period
 * is longer: one stuck scan delays the swap without stopping the daemon. */
enum { SWAP_TIMEOUT_MS = 1000, CHECK_PERIOD_MS = 2000 };

struct database {
    const char *directory;
    threadpool_t *scanners;
    threadpool_t *loader; /* a large database loads for seconds, which must not cost a scanner */
    thrmgr_regular_t *check;
    atomic_bool reload_requested;
    struct cl_engine *engine;
    struct cl_engine *next; /* loaded, and not yet swapped in */
    struct cl_stat files;   /* as they were before the last load */
};

static void free_engine(struct cl_engine **engine) {
    if (*engine) cl_engine_free(*engine);
    *engine = NULL;
}

static struct cl_engine *load(struct database *database) {
    if (database->files.dir) cl_statfree(&database->files);
    unsigned signatures = 0;
    struct cl_engine *engine = cl_engine_new();
    cl_error_t error = engine ? cl_statinidir(database->directory, &database->files) : CL_EMEM;
    if (!error) error = cl_load(database->directory, engine, &signatures, CL_DB_STDOPT);
    if (!error) error = cl_engine_compile(engine);
    if (error) {
        warnx("cannot load %s: %s", database->directory, cl_strerror(error));
        free_engine(&engine);
    }
    return engine;
}

static void swap(struct database *database) {
    if ((errno = thrmgr_exclusive_begin(database->scanners, SWAP_TIMEOUT_MS))) {
        warn("the new database has to wait");
        return;
    }
    struct cl_engine *old = database->engine;
    database->engine = database->next;
    thrmgr_exclusive_end(database->scanners);

    database->next = NULL;
    free_engine(&old);
    warnx("database reloaded");
}

static void check(void *arg) {
    struct database *database = arg;
    if (atomic_exchange(&database->reload_requested, false) || !database->files.dir ||
        cl_statchkdir(&database->files) == 1) {
        free_engine(&database->next);
        database->next = load(database);
    }
    if (database->next) swap(database);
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

struct database *database_open(const char *directory, threadpool_t *scanners) {
    struct database *database = calloc(1, sizeof *database);
    if (!database || cl_init(CL_INIT_DEFAULT) != CL_SUCCESS) {
        warnx("cannot start libclamav");
        free(database);
        return NULL;
    }
    database->directory = directory;
    database->scanners = scanners;
    database->engine = load(database);
    if (database->engine && start_checking(database)) return database;
    database_stop_reloading(database);
    database_free(database);
    return NULL;
}

const struct cl_engine *database_engine(const struct database *database) {
    return database->engine;
}

void database_reload(struct database *database) {
    atomic_store(&database->reload_requested, true);
    thrmgr_regular_wake(database->check);
}

/* The regular job ends with its pool, and its handle stays safe to wake. */
void database_stop_reloading(struct database *database) { thrmgr_destroy(database->loader); }

void database_free(struct database *database) {
    thrmgr_regular_stop(database->check);
    if (database->files.dir) cl_statfree(&database->files);
    free_engine(&database->next);
    free_engine(&database->engine);
    free(database);
}
