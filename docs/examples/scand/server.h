/* What all connections share. Nothing in it changes once the daemon listens. */
#ifndef SCAND_SERVER_H
#define SCAND_SERVER_H

#include <thrmgr.h>

struct server {
    threadpool_t *pool;
    struct database *database;
    int fan_out;         /* the most files that one scan has in the pool */
    int idle_timeout_ms; /* how long a connection waits for its client */
};

#endif
