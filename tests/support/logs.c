#include "logs.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include <thrmgr.h>

#include "suite.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char messages[8192];

static void append(void *context, int level, const char *message) {
    (void)context;
    (void)level;
    pthread_mutex_lock(&mutex);
    const size_t used = strlen(messages);
    (void)snprintf(messages + used, sizeof messages - used, "%s\n", message);
    pthread_mutex_unlock(&mutex);
}

void capture_logs(int level) {
    const thrmgr_hooks_t hooks = {.size = sizeof hooks, .log_level = level, .log = append};
    messages[0] = '\0';
    assert_int_equal(thrmgr_set_hooks(&hooks), 0);
}

bool captured(const char *text) {
    assert_int_equal(thrmgr_set_hooks(NULL), 0);
    return messages[0] != '\0' && strstr(messages, text) != NULL;
}
