/* One scan command. A strand walks the tree and keeps a few files in the pool as a group of jobs;
 * each job posts its verdict back to the strand. No job waits for another, so other clients, a
 * hang-up or a reload get their turn between two files, even on one thread. */
#ifndef SCAND_SCAN_H
#define SCAND_SCAN_H

#include <stdbool.h>

#include "replies.h"
#include "server.h"

enum scan_kind {
    SCAN_UNTIL_FOUND, /* one file at a time, up to the first that is infected */
    SCAN_EVERY_FILE   /* `fan_out` files at a time, in the bulk lane */
};

struct scan_owner {
    const struct server *server;
    thrmgr_strand_t *strand; /* all calls below are made on it; has room for `fan_out` events */
    struct replies *replies;
    thrmgr_fn on_verdict; /* called on the strand after each file */
    void *arg;
};

/* Replies with an error if it returns NULL. */
struct scan *scan_new(const struct scan_owner *owner, enum scan_kind kind, const char *path);

/* Submits more files. Returns true once the scan has given its last reply. */
bool scan_advance(struct scan *scan);

/* An unfinished scan, whose strand must take no more events, is cancelled with an error reply. */
void scan_free(struct scan *scan);

#endif
