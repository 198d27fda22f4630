#include "footprint.h"

#include <dirent.h>
#include <malloc.h>

#include "support/support.h"

size_t __sanitizer_get_current_allocated_bytes(void);

static long heap_bytes(void) {
#if UNDER_TSAN || UNDER_ASAN
    return (long)__sanitizer_get_current_allocated_bytes();
#else
    const struct mallinfo2 heap = mallinfo2();
    return (long)(heap.uordblks + heap.hblkhd);
#endif
}

static void *opened(void *handle) {
    if (handle != NULL) return handle;
    perror("/proc/self");
    abort();
}

static long count_descriptors(void) {
    DIR *folder = opened(opendir("/proc/self/fd"));
    long count = -1; /* the folder's own */
    for (struct dirent *entry; (entry = readdir(folder)) != NULL;) count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

static long count_mappings(void) {
    FILE *maps = opened(fopen("/proc/self/maps", "re"));
    long count = 0;
    for (int byte; (byte = getc_unlocked(maps)) != EOF;) count += byte == '\n';
    (void)fclose(maps);
    return count;
}

static long status_field(const char *name) {
    FILE *status = opened(fopen("/proc/self/status", "re"));
    char line[256];
    bool found = false;
    while (!found && fgets(line, sizeof line, status)) found = !strncmp(line, name, strlen(name));
    (void)fclose(status);
    return strtol((char *)opened(found ? line : NULL) + strlen(name), NULL, 10);
}

footprint_t footprint(void) {
    footprint_t now = {.heap = heap_bytes()};
    now.resident = status_field("VmRSS:") * 1024;
    now.address_space = status_field("VmSize:") * 1024;
    now.threads = status_field("Threads:");
    now.descriptors = count_descriptors();
    now.mappings = count_mappings();
    return now;
}
