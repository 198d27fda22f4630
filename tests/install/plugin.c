/* A plugin that links the library. Its job is code that dlclose unmaps. */
#include <thrmgr.h>

static void add_one(void *count) { ++*(int *)count; }

/* Returns how many times its one job ran. */
int plugin_run(void) {
    threadpool_t *pool;
    int count = 0;
    int refused;

    if (thrmgr_create(NULL, &pool) != 0) return 0;
    refused = thrmgr_run(pool, add_one, &count);
    thrmgr_destroy(pool);
    return refused ? 0 : count;
}
