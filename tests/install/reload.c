/* A gnu90 program that is not linked with the library. It loads, uses and unloads the library or
 * the plugin 10,000 times, and fails if a job is lost or the process grows.
 *
 *     reload library|plugin PATH */
#include <dirent.h>
#include <dlfcn.h>
#include <error.h>
#include <malloc.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <thrmgr.h>

enum { WARM_UP = 200, ROUNDS = 10000, WATCHDOG_SECONDS = 120 };
/* Less than one byte of heap a round, and less than one thread's stack. */
enum { HEAP_SLACK = 8192, PAGE_SLACK = 128 };

#define FIND(handle, function) ((__typeof__(function) *)find(handle, #function))
int plugin_run(void);

static void *find(void *handle, const char *name) {
    void *function = dlsym(handle, name);
    if (!function) error(1, 0, "%s", dlerror());
    return function;
}

static void add_one(void *count) { ++*(int *)count; }

static int use_library(void *library) {
    threadpool_t *pool;
    int count = 0;
    int problem = FIND(library, thrmgr_create)(NULL, &pool);
    if (!problem) problem = FIND(library, thrmgr_run)(pool, add_one, &count);
    if (problem) error(1, problem, "the library refused");
    FIND(library, thrmgr_destroy)(pool);
    return count;
}

static int use_plugin(void *plugin) { return FIND(plugin, plugin_run)(); }

static long entries_in(const char *path) {
    DIR *directory = opendir(path);
    long count = -2; /* . and .. */
    if (!directory) error(1, 0, "cannot read %s", path);
    while (readdir(directory)) count++;
    closedir(directory);
    return count;
}

static long mapped_pages(void) {
    FILE *statm = fopen("/proc/self/statm", "r");
    long pages = 0;
    if (!statm || fscanf(statm, "%ld", &pages) != 1) error(1, 0, "cannot read /proc/self/statm");
    fclose(statm);
    return pages;
}

static void reload(const char *path, int (*use)(void *), int rounds) {
    while (rounds--) {
        void *handle = dlopen(path, RTLD_NOW);
        if (!handle) error(1, 0, "%s", dlerror());
        if (use(handle) != 1) error(1, 0, "the job did not run once");
        if (dlclose(handle) != 0) error(1, 0, "%s", dlerror());
    }
    /* The kernel lists a joined thread a moment longer. One that stays trips the watchdog. */
    while (entries_in("/proc/self/task") > 1) sched_yield();
}

static void expect_no_growth(const char *what, long before, long after, long slack) {
    if (after > before + slack) error(1, 0, "%s grew from %ld to %ld", what, before, after);
}

int main(int argc, char **argv) {
    int (*use)(void *);
    long descriptors, pages, heap;

    if (argc != 3) error(2, 0, "usage: reload library|plugin PATH");
    use = strcmp(argv[1], "plugin") == 0 ? use_plugin : use_library;
    alarm(WATCHDOG_SECONDS);
    mallopt(M_ARENA_MAX, 1); /* a new arena would look like growth */

    reload(argv[2], use, WARM_UP);
    descriptors = entries_in("/proc/self/fd");
    pages = mapped_pages();
    heap = (long)mallinfo2().uordblks;
    reload(argv[2], use, ROUNDS);
    expect_no_growth("descriptors", descriptors, entries_in("/proc/self/fd"), 0);
    expect_no_growth("mapped pages", pages, mapped_pages(), PAGE_SLACK);
    expect_no_growth("heap bytes", heap, (long)mallinfo2().uordblks, HEAP_SLACK);
    return 0;
}
