/* A gnu90 program that uses the installed library. It prints the version and what its jobs did. */
#include <stdio.h>

#include <thrmgr.h>

static void add_one(void *count) { ++*(int *)count; }

int main(void) {
    thrmgr_config_t config = THRMGR_CONFIG_INIT;
    threadpool_t *pool;
    int count = 0;
    int job;

    config.max_threads = 1;
    if (thrmgr_create(&config, &pool) != 0) return 1;
    for (job = 0; job < 5000; job++) {
        if (thrmgr_run(pool, add_one, &count) != 0) return 1;
    }
    thrmgr_destroy(pool);
    printf("%s ran %d\n", thrmgr_version(), count);
    return 0;
}
