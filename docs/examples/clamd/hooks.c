/* Joins libthrmgr to clamd. Copy this file and hooks.h into clamd/; see docs/porting-clamd.md.
 * It is gnu90, as clamd is. */
#include "hooks.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <thrmgr.h>

#include "mpool.h"
#include "output.h"
#include "server.h"

static pthread_mutex_t multiscan_mutex = PTHREAD_MUTEX_INITIALIZER;
static int multiscan_places;

static void log_message(void *context, int level, const char *message) {
    loglevel_t severity = LOGG_DEBUG_NV;
    (void)context;
    if (level == THRMGR_LOG_ERROR) severity = LOGG_ERROR;
    if (level == THRMGR_LOG_WARNING) severity = LOGG_WARNING;
    logg(severity, "%s\n", message);
}

static int should_exit(void *context) {
    int exiting;
    (void)context;
    pthread_mutex_lock(&exit_mutex);
    exiting = progexit;
    pthread_mutex_unlock(&exit_mutex);
    return exiting;
}

/* Every reply to every client takes one lock, which mdprintf() lets go while it waits for a slow
 * reader. It sizes its buffer for "%s" but not for "%.*s", hence the terminated copy. The last byte
 * goes apart, since it is a null byte after a `z` command. */
static int write_report(void *context, int fd, const char *bytes, size_t length) {
    int sent;
    char *text = strndup(bytes, length - 1);
    (void)context;
    if (!text) return -1;
    sent = mdprintf(fd, "%s%c", text, bytes[length - 1]);
    free(text);
    return sent < 0 || (size_t)sent != length;
}

static int engine_memory(void *context, const struct cl_engine *engine, size_t *used,
                         size_t *total) {
    /* The macro ignores its arguments in a libclamav that is built without memory pools. */
    (void)context, (void)engine, (void)used, (void)total;
    return MPOOL_GETSTATS(engine, used, total);
}

int hooks_install(int max_threads) {
    thrmgr_hooks_t hooks = THRMGR_HOOKS_INIT;
    hooks.log_level = THRMGR_LOG_DEBUG; /* logg() drops what clamd.conf does not ask for */
    hooks.log = log_message;
    hooks.should_exit = should_exit;
    hooks.write = write_report;
    hooks.engine_memory = engine_memory;
    multiscan_places = max_threads - 1;
    return thrmgr_set_hooks(&hooks);
}

int multiscan_enter(void) {
    int entered;
    pthread_mutex_lock(&multiscan_mutex);
    entered = multiscan_places > 0;
    if (entered) multiscan_places--;
    pthread_mutex_unlock(&multiscan_mutex);
    return entered;
}

void multiscan_leave(void) {
    pthread_mutex_lock(&multiscan_mutex);
    multiscan_places++;
    pthread_mutex_unlock(&multiscan_mutex);
}
