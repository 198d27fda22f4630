/* Lists the files under a directory that contain any of some byte signatures, like grep -rlF.
 *
 *     scan DIRECTORY SIGNATURE...
 *
 * Each directory is a job that fans its entries out into a group and waits for them. Matches go to
 * standard output, and everything else to standard error. The exit status is 0, or 1 if something
 * could not be read, 2 for bad usage and 130 after Ctrl-C. */
#define _GNU_SOURCE
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <thrmgr.h>

enum { CHUNK = 65536, SIGNATURE_MAX = 4096, PROGRESS_MS = 100 };

/* A file or directory to visit. It is opened through its parent, so a path may be of any length. */
struct item {
    int parent;
    const char *name; /* points into path */
    char path[];
};

static threadpool_t *pool;
static char **signatures;
static atomic_ullong files, bytes, failures;
static volatile sig_atomic_t interrupted;
static pthread_mutex_t output_lock = PTHREAD_MUTEX_INITIALIZER; /* for matches and stderr */
static void *matches;                                           /* a tsearch tree of items */

/* A file's name must not be able to steer a terminal. */
static void print_path(FILE *stream, const char *path) {
    const int terminal = isatty(fileno(stream));
    for (; *path; path++) fputc(terminal && iscntrl((unsigned char)*path) ? '?' : *path, stream);
}

static void report(const char *path, int problem) {
    failures++;
    pthread_mutex_lock(&output_lock);
    fputs("scan: ", stderr);
    print_path(stderr, path);
    fprintf(stderr, ": %s\n", strerror(problem));
    pthread_mutex_unlock(&output_lock);
}

static int file_matches(int fd, const char *path) {
    static _Thread_local char buffer[SIGNATURE_MAX + CHUNK];
    size_t kept = 0; /* the end of the last chunk, for a signature that straddles two */
    files++;
    while (!thrmgr_cancelled()) {
        const ssize_t count = read(fd, buffer + kept, CHUNK);
        if (count < 0) report(path, errno);
        if (count <= 0) break;
        bytes += count;
        const size_t length = kept + count;
        for (char **signature = signatures; *signature; signature++) {
            if (memmem(buffer, length, *signature, strlen(*signature))) return 1;
        }
        kept = length < SIGNATURE_MAX ? length : SIGNATURE_MAX;
        memmove(buffer, buffer + length - kept, kept);
    }
    return 0;
}

static void visit(void *arg);

static void submit_item(jobgroup_t *group, int parent, const char *directory, const char *name) {
    struct item *item = malloc(sizeof *item + strlen(directory) + strlen(name) + 2);
    if (!item) error(EXIT_FAILURE, errno, "malloc");
    char *end = stpcpy(item->path, directory);
    if (*directory && end[-1] != '/') *end++ = '/';
    item->name = memcpy(end, name, strlen(name) + 1);
    item->parent = parent;

    /* An accepted job gets one call, of run or of drop, and either takes over the item. */
    const thrmgr_job_t job = {.run = visit,
                              .arg = item,
                              .drop = free,
                              .name = "SCAN",
                              .group = group,
                              .lane = THRMGR_BULK};
    const int refused = thrmgr_submit(pool, &job, THRMGR_FOREVER);
    if (refused == EDEADLK) {
        visit(item); /* deep in a tree, on a full pool */
    } else if (refused) {
        if (refused != ESHUTDOWN) report(item->path, refused);
        free(item);
    }
}

static void scan_directory(DIR *directory, const char *path) {
    jobgroup_t *group = thrmgr_group_new();
    if (!group) error(EXIT_FAILURE, ENOMEM, "thrmgr_group_new");
    while (!thrmgr_cancelled()) {
        errno = 0;
        const struct dirent *child = readdir(directory);
        if (!child && errno) report(path, errno);
        if (!child) break;
        if (strcmp(child->d_name, ".") != 0 && strcmp(child->d_name, "..") != 0) {
            submit_item(group, dirfd(directory), path, child->d_name);
        }
    }
    /* This worker runs the group's jobs while it waits, so one thread is enough for any tree. */
    const int problem = thrmgr_group_wait(group, THRMGR_FOREVER);
    if (problem) error(EXIT_FAILURE, problem, "thrmgr_group_wait");
    thrmgr_group_release(group);
}

static int by_path(const void *left, const void *right) {
    return strcmp(((const struct item *)left)->path, ((const struct item *)right)->path);
}

/* Symbolic links below the top, devices and FIFOs are passed over. */
static void visit(void *arg) {
    struct item *item = arg;
    const int top = item->parent == AT_FDCWD;
    const int flags = O_RDONLY | O_NONBLOCK | (top ? 0 : O_NOFOLLOW);
    struct stat status;
    thrmgr_setactivetask(item->path, NULL);
    if (fstatat(item->parent, item->name, &status, top ? 0 : AT_SYMLINK_NOFOLLOW) != 0) {
        report(item->path, errno);
    } else if (S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)) {
        const int fd = openat(item->parent, item->name, flags);
        DIR *directory = fd >= 0 && S_ISDIR(status.st_mode) ? fdopendir(fd) : NULL;
        if (fd < 0) {
            report(item->path, errno);
        } else if (directory) {
            scan_directory(directory, item->path);
            closedir(directory);
        } else {
            if (file_matches(fd, item->path)) {
                pthread_mutex_lock(&output_lock);
                if (!tsearch(item, &matches, by_path)) error(EXIT_FAILURE, ENOMEM, "tsearch");
                pthread_mutex_unlock(&output_lock);
                item = NULL; /* the tree owns it */
            }
            close(fd);
        }
    }
    free(item);
}

static void print_match(const void *node, VISIT order, int depth) {
    (void)depth;
    if (order != postorder && order != leaf) return;
    print_path(stdout, (*(struct item *const *)node)->path);
    putchar('\n');
}

static void on_interrupt(int number) { interrupted = number; }

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    if (argc < 3) error(2, 0, "usage: scan DIRECTORY SIGNATURE...");
    signatures = argv + 2;
    for (char **signature = signatures; *signature; signature++) {
        const size_t length = strlen(*signature);
        if (length < 1 || length > SIGNATURE_MAX) {
            error(2, 0, "a signature has 1 to %d bytes", SIGNATURE_MAX);
        }
    }
    struct rlimit descriptors; /* each level of the tree holds one */
    getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &descriptors);
    signal(SIGINT, on_interrupt);

    thrmgr_config_t config = THRMGR_CONFIG_INIT;
    config.name = "scan";
    const int problem = thrmgr_create(&config, &pool);
    if (problem) error(EXIT_FAILURE, problem, "thrmgr_create");

    const double start = seconds();
    submit_item(NULL, AT_FDCWD, "", argv[1]);
    while (thrmgr_drain(pool, PROGRESS_MS) == ETIMEDOUT) {
        /* Queued jobs are dropped, and running ones see thrmgr_cancelled. */
        if (interrupted) thrmgr_close(pool, THRMGR_DISCARD);
        if (!isatty(STDERR_FILENO)) continue;
        pthread_mutex_lock(&output_lock);
        fprintf(stderr, "%llu files, %llu MB so far\r", files, bytes / 1000000);
        pthread_mutex_unlock(&output_lock);
    }
    const double elapsed = seconds() - start;

    if (isatty(STDERR_FILENO)) fputs("\r\033[K", stderr);
    twalk(matches, print_match);
    tdestroy(matches, free);
    if (fflush(stdout) != 0 || ferror(stdout)) report("standard output", errno);
    fprintf(stderr, "\n%s %llu files, %.1f MB, in %.2f s: %.0f files/s, %.0f MB/s\n\n",
            interrupted ? "Cancelled after" : "Scanned", files, (double)bytes / 1e6, elapsed,
            (double)files / elapsed, (double)bytes / 1e6 / elapsed);
    thrmgr_printstats(STDERR_FILENO, '\n');
    thrmgr_destroy(pool);
    return interrupted ? 128 + SIGINT : failures != 0;
}
