#include "scan.h"

#include <errno.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "database.h"
#include "verdict.h"

/* Jobs read only `owner`, which is constant. The rest belongs to the strand. */
struct scan {
    struct scan_owner owner;
    enum scan_kind kind;
    jobgroup_t *group;
    FTS *tree;
    int awaited; /* files submitted whose verdict has not arrived */
    bool walked, replied, finished;
    char path[];
};

/* Passes from the strand to a job and back. Whoever cannot pass it on frees it. */
struct file {
    struct scan *scan;
    struct verdict verdict;
    char path[];
};

static void reply(struct scan *scan, const char *path, const char *text) {
    replies_add(scan->owner.replies, path, text);
    scan->replied = true;
}

static void reply_error(struct scan *scan, const char *path, const char *what, int error) {
    char text[VERDICT_SIZE], reason[128];
    snprintf(text, sizeof text, "%s: %s. ERROR", what, strerror_r(error, reason, sizeof reason));
    reply(scan, path, text);
}

static void take_verdict(void *arg) {
    struct file *file = arg;
    struct scan *scan = file->scan;
    scan->awaited--;
    if (file->verdict.kind != VERDICT_CLEAN) reply(scan, file->path, file->verdict.text);
    if (file->verdict.kind == VERDICT_INFECTED && scan->kind == SCAN_UNTIL_FOUND)
        scan->walked = true;
    free(file);
    scan->owner.on_verdict(scan->owner.arg);
}

static void scan_file(void *arg) {
    struct file *file = arg;
    const struct scan_owner *owner = &file->scan->owner;
    thrmgr_setactivetask(file->path, NULL);
    struct engine *engine = database_borrow(owner->server->database);
    verdict_reach(&file->verdict, engine->clam, file->path);
    database_return(owner->server->database, engine);

    const thrmgr_job_t event = {.run = take_verdict, .arg = file, .drop = free};
    if (thrmgr_strand_submit(owner->strand, &event, 0) != 0) {
        free(file);
        thrmgr_strand_shutdown(owner->strand); /* or it would wait for this verdict for ever */
    }
}

static int submit_file(struct scan *scan, const char *path) {
    struct file *file = malloc(sizeof *file + strlen(path) + 1);
    if (!file) return ENOMEM;
    file->scan = scan;
    memcpy(file->path, path, strlen(path) + 1);
    const bool bulk = scan->kind == SCAN_EVERY_FILE;
    const thrmgr_job_t job = {.run = scan_file,
                              .arg = file,
                              .drop = free,
                              .name = bulk ? "MULTISCANFILE" : "SCAN",
                              .group = scan->group,
                              .lane = bulk ? THRMGR_BULK : THRMGR_SINGLE};
    const int error = thrmgr_submit(scan->owner.server->pool, &job, THRMGR_FOREVER);
    if (error)
        free(file);
    else
        scan->awaited++;
    return error;
}

/* Takes one step through the tree. Returns why the walk cannot go on, or 0. */
static int walk(struct scan *scan) {
    const FTSENT *entry = fts_read(scan->tree);
    if (!entry) {
        scan->walked = true;
        return errno;
    }
    switch (entry->fts_info) {
    case FTS_F:
        return submit_file(scan, entry->fts_path);
    case FTS_DNR:
    case FTS_ERR:
    case FTS_NS:
        reply_error(scan, entry->fts_path, "File path check failure", entry->fts_errno);
        break;
    case FTS_D:
    case FTS_DP:
        break;
    default: /* Links and special files are skipped, which is an error if one was asked for. */
        if (entry->fts_level == FTS_ROOTLEVEL)
            reply(scan, entry->fts_path, "Not supported file type ERROR");
    }
    return 0;
}

bool scan_advance(struct scan *scan) {
    const int most = scan->kind == SCAN_EVERY_FILE ? scan->owner.server->fan_out : 1;
    while (!scan->walked && scan->awaited < most) {
        errno = 0;
        const int error = walk(scan);
        if (!error) continue;
        reply_error(scan, scan->path, "Scan incomplete", error);
        scan->walked = true;
    }
    scan->finished = scan->walked && scan->awaited == 0;
    if (scan->finished && !scan->replied) reply(scan, scan->path, "OK");
    return scan->finished;
}

struct scan *scan_new(const struct scan_owner *owner, enum scan_kind kind, const char *path) {
    struct scan *scan = calloc(1, sizeof *scan + strlen(path) + 1);
    if (!scan) {
        replies_add(owner->replies, path, "Out of memory. ERROR");
        return NULL;
    }
    scan->owner = *owner;
    scan->kind = kind;
    memcpy(scan->path, path, strlen(path) + 1);
    char *roots[] = {scan->path, NULL};
    if ((scan->group = thrmgr_group_new()) &&
        (scan->tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL)))
        return scan;
    reply_error(scan, path, "Cannot scan", errno);
    thrmgr_group_release(scan->group);
    free(scan);
    return NULL;
}

void scan_free(struct scan *scan) {
    /* clamdscan takes silence about a directory to mean that it is clean. */
    if (!scan->finished) reply_error(scan, scan->path, "Scan incomplete", ECANCELED);
    /* Queued files are dropped here. Those that are running still point to the scan. */
    thrmgr_group_terminate(scan->group);
    thrmgr_group_wait(scan->group, THRMGR_FOREVER);
    thrmgr_group_release(scan->group);
    fts_close(scan->tree);
    free(scan);
}
