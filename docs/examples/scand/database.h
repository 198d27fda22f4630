/* The signature engine, kept up to date by a regular job. A scan borrows the engine that is current
 * when it starts, so a reload waits for no scan, and no scan waits for a reload. */
#ifndef SCAND_DATABASE_H
#define SCAND_DATABASE_H

#include "verdict.h"

/* One load of the directory. A borrower may use only `clam`. */
struct engine {
    struct cl_engine *clam;
    int users;
    struct engine *next;
};

/* Says why if it returns NULL. */
struct database *database_open(const char *directory, const struct limits *limits);

/* The engine lasts until it is returned, whatever is loaded meanwhile. */
struct engine *database_borrow(struct database *database);
void database_return(struct database *database, struct engine *engine);

/* Asks for a reload, and does not wait for it. */
void database_reload(struct database *database);

/* Every engine must have been returned. */
void database_close(struct database *database);

#endif
