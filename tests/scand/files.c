#include "files.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <sys/stat.h>

static char *scratch;
static struct kept {
    struct kept *next;
    char *string;
} * kept;

static char *keep(char *string) {
    struct kept *entry = malloc(sizeof *entry);
    if (!entry) abort();
    *entry = (struct kept){kept, string};
    kept = entry;
    return string;
}

char *text(const char *format, ...) {
    va_list arguments;
    char *string;
    va_start(arguments, format);
    const int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    assert_true(length >= 0);
    return keep(string);
}

char *read_to_end(int fd) {
    char *string, block[4096];
    size_t length;
    FILE *stream = open_memstream(&string, &length);
    assert_non_null(stream);
    for (ssize_t count; (count = read(fd, block, sizeof block)) > 0;)
        for (ssize_t i = 0; i < count; i++) fputc(block[i] ? block[i] : '|', stream);
    fclose(stream);
    close(fd);
    return keep(string);
}

char *read_file(const char *path) {
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    assert_true(fd >= 0);
    return read_to_end(fd);
}

int count_of(const char *haystack, const char *needle) {
    int count = 0;
    for (; (haystack = strstr(haystack, needle)); haystack += strlen(needle)) count++;
    return count;
}

void write_file(const char *path, const char *content) {
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(content, file);
    assert_int_equal(fclose(file), 0);
}

void add_signature(const char *name, const char *marker) {
    const char *line = text("Test.%s:0:*:", name);
    for (; *marker; marker++) line = text("%s%02x", line, *marker);
    write_file("signature", text("%s\n", line));
    assert_int_equal(rename("signature", text("db/%s.ndb", name)), 0);
}

void plant_tree(int files, int infect_every) {
    unsigned seed = 1;
    for (int i = 0; i < files; i++) {
        char content[2048] = {0};
        for (size_t at = 0; at < sizeof content - 1; at++)
            content[at] = "abcdefghijklmnopqrstuvwxyz    .\n"[rand_r(&seed) % 32];
        if (i % infect_every == 0) memcpy(content + 1000, INFECTED, sizeof INFECTED - 1);
        if (i % 100 == 0) assert_int_equal(mkdir(text("tree/%d", i / 100), 0700), 0);
        write_file(text("tree/%d/%d", i / 100, i), content);
    }
}

void enter_scratch(void) {
    scratch = mkdtemp(text("%s/scand-XXXXXX", P_tmpdir));
    assert_non_null(scratch);
    assert_int_equal(chdir(scratch) | mkdir("db", 0700) | mkdir("tree", 0700), 0);
    add_signature("Marker", INFECTED);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

void remove_scratch(void) {
    assert_int_equal(chdir("/") | nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
    while (kept) {
        struct kept *entry = kept;
        kept = entry->next;
        free(entry->string);
        free(entry);
    }
}

int hold_file(const char *path) {
    signal(SIGIO, SIG_IGN); /* which announces the opener */
    const int held = open(path, O_RDONLY | O_CLOEXEC);
    assert_int_equal(fcntl(held, F_SETLEASE, F_WRLCK), 0);
    return held;
}

bool is_wanted(int held) { return fcntl(held, F_GETLEASE) != F_WRLCK; }

void release_file(int held) { assert_int_equal(fcntl(held, F_SETLEASE, F_UNLCK) | close(held), 0); }
