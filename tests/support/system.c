#include "system.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "pools.h"
#include "suite.h"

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
