#include "system.h"

#include <dirent.h>
#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "pools.h"
#include "suite.h"

char *read_thread_file(pid_t tid, const char *name, char *text, size_t size) {
    (void)snprintf(text, size, "/proc/self/task/%d/%s", (int)tid, name);
    FILE *file = fopen(text, "re");
    if (file == NULL) return NULL;
    const size_t length = fread(text, 1, size - 1, file);
    text[length] = '\0';
    (void)fclose(file);
    return length != 0 ? text : NULL;
}

int count_threads(bool (*matches)(pid_t tid)) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    EXPECT(tasks != NULL);
    if (tasks == NULL) return 0;
    for (const struct dirent *task = NULL; (task = readdir(tasks)) != NULL;) {
        const pid_t tid = (pid_t)strtol(task->d_name, NULL, 10);
        count += tid != 0 && (matches == NULL || matches(tid));
    }
    closedir(tasks);
    return count;
}

bool thread_is_awake(pid_t tid) {
    char line[128];
    return read_thread_file(tid, "stat", line, sizeof line) && strrchr(line, ')')[2] != 'S';
}

bool is_events_thread(pid_t tid) {
    char name[64];
    return read_thread_file(tid, "comm", name, sizeof name) && strcmp(name, "thrmgr-events\n") == 0;
}

void pin_to_one_cpu(void) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    EXPECT_EQ(sched_setaffinity(0, sizeof cpus, &cpus), 0);
}

double now_ms(void) {
    struct timespec now;
    EXPECT_EQ(clock_gettime(CLOCK_MONOTONIC, &now), 0);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

void outlast_a_short_timeout(void) { usleep(2 * SHORT_MS * 1000); }

/* Clang links a sanitizer into the program itself, where RTLD_NEXT does not look. */
void *hidden_definition(const char *name) {
    char interceptor[64];
    (void)snprintf(interceptor, sizeof interceptor, "__interceptor_%s", name);
    return UNDER_TSAN || UNDER_ASAN ? dlsym(RTLD_DEFAULT, interceptor) : dlsym(RTLD_NEXT, name);
}
