/* The signature engine, kept up to date by a regular job. */
#ifndef SCAND_DATABASE_H
#define SCAND_DATABASE_H

#include <clamav.h>
#include <thrmgr.h>

/* Loads the directory for the jobs of `scanners`. Says why if it returns NULL. */
struct database *database_open(const char *directory, threadpool_t *scanners);

/* For a job or event of `scanners`, and good until it returns. It takes no lock and no reference,
 * since the engine only changes while that pool is in exclusive mode. */
const struct cl_engine *database_engine(const struct database *database);

/* Asks for a reload, and does not wait for it. */
void database_reload(struct database *database);

/* The reloader and the scanners call each other, so the end has two steps: stop reloading before
 * destroying `scanners`, and free the database after it. */
void database_stop_reloading(struct database *database);
void database_free(struct database *database);

#endif
