#include "verdict.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* More than libclamav drops when it cuts a member of a zip archive to size. */
enum { MARGIN = 1 << 20 };

/* This thread's scan. Some of libclamav's messages come without a context, so it cannot be one. */
static _Thread_local struct {
    long long bytes_left;
    const char *failure; /* one for which libclamav raises no alert */
} scan;

/* The name of the alert that after_part() raises. */
static const char FAILURE_ALERT[] = "Detected.By.Callback";

/* Of some failures, such as a temporary file that cannot be created, there is no other sign. */
static void on_message(enum cl_msg severity, const char *line, const char *text, void *context) {
    (void)text, (void)context;
    if (severity == CL_MSG_ERROR) scan.failure = "libclamav failed, see the log";
    fputs(line, stderr);
}

static cl_error_t before_part(int fd, const char *type, void *context) {
    (void)type, (void)context;
    struct stat status;
    if (fstat(fd, &status) == 0) scan.bytes_left -= status.st_size;
    return CL_CLEAN;
}

/* In these two formats a member is cut to fit the scan size exactly, which raises no alert. */
static cl_error_t on_member(const char *format, unsigned long packed_size, const char *name,
                            unsigned long size, int is_encrypted, unsigned position,
                            void *context) {
    (void)packed_size, (void)name, (void)is_encrypted, (void)position, (void)context;
    const bool cuts = strcmp(format, "CL_TYPE_MSCAB") == 0 || strcmp(format, "CL_TYPE_MSCHM") == 0;
    if (cuts && (long long)size > scan.bytes_left)
        scan.failure = "Heuristics.Limits.Exceeded.MaxScanSize";
    return CL_CLEAN;
}

/* Only an alert keeps a file out of the engine's cache of clean ones. */
static cl_error_t after_part(int fd, int result, const char *alert, void *context) {
    (void)fd, (void)alert, (void)context;
    return scan.failure && result == CL_CLEAN ? CL_VIRUS : CL_CLEAN;
}

/* Without this callback, the alert for a file that is too large has no name. */
static void on_alert(int fd, const char *alert, void *context) {
    (void)fd, (void)alert, (void)context;
}

cl_error_t verdict_init(void) {
    cl_set_clcb_msg(on_message);
    return cl_init(CL_INIT_DEFAULT);
}

cl_error_t verdict_prepare(struct cl_engine *engine, const struct limits *limits) {
    const struct {
        enum cl_engine_field field;
        long long value;
    } settings[] = {
        {CL_ENGINE_MAX_SCANSIZE, limits->scan_bytes},
        {CL_ENGINE_MAX_RECURSION, limits->recursion},
        {CL_ENGINE_MAX_FILES, limits->files},
        {CL_ENGINE_MAX_SCANTIME, limits->scan_ms},
        /* These can cut a scan short without an alert, so one of those above has to be reached
           first. */
        {CL_ENGINE_MAX_FILESIZE, limits->scan_bytes + MARGIN},
        {CL_ENGINE_MAX_EMBEDDEDPE, limits->scan_bytes},
        {CL_ENGINE_MAX_HTMLNORMALIZE, limits->scan_bytes},
        {CL_ENGINE_MAX_HTMLNOTAGS, limits->scan_bytes},
        {CL_ENGINE_MAX_SCRIPTNORMALIZE, limits->scan_bytes},
        {CL_ENGINE_MAX_ZIPTYPERCG, limits->scan_bytes},
        {CL_ENGINE_PCRE_MAX_FILESIZE, limits->scan_bytes},
        {CL_ENGINE_MAX_PARTITIONS, limits->files + 1LL},
    };
    cl_engine_set_clcb_pre_cache(engine, before_part);
    cl_engine_set_clcb_meta(engine, on_member);
    cl_engine_set_clcb_post_scan(engine, after_part);
    cl_engine_set_clcb_virus_found(engine, on_alert);
    cl_error_t error = CL_SUCCESS;
    for (size_t i = 0; !error && i < sizeof settings / sizeof *settings; i++)
        error = cl_engine_set_num(engine, settings[i].field, settings[i].value);
    return error;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static void set(struct verdict *verdict, int kind, const char *before, const char *text) {
    verdict->kind = kind;
    snprintf(verdict->text, sizeof verdict->text, "%s%.450s %s", before, text,
             kind == VERDICT_INFECTED ? "FOUND" : "ERROR");
}

void verdict_reach(struct verdict *verdict, const struct cl_engine *engine, const char *path) {
    struct cl_scan_options options = {.general = CL_SCAN_GENERAL_HEURISTICS,
                                      .parse = ~0U,
                                      .heuristic = CL_SCAN_HEURISTIC_EXCEEDS_MAX |
                                                   CL_SCAN_HEURISTIC_ENCRYPTED_ARCHIVE |
                                                   CL_SCAN_HEURISTIC_ENCRYPTED_DOC};
    const char *alert = "";
    scan.bytes_left = cl_engine_get_num(engine, CL_ENGINE_MAX_SCANSIZE, NULL);
    scan.failure = NULL;
    const cl_error_t result = cl_scanfile(path, &alert, NULL, engine, &options);

    /* A file that was given up on is not FOUND, since clients delete such files. */
    if (result == CL_CLEAN && !scan.failure)
        verdict->kind = VERDICT_CLEAN;
    else if (result != CL_CLEAN && result != CL_VIRUS)
        set(verdict, VERDICT_FAILED, "", cl_strerror(result));
    else if (scan.failure && (result == CL_CLEAN || strcmp(alert, FAILURE_ALERT) == 0))
        set(verdict, VERDICT_FAILED, "Not fully scanned: ", scan.failure);
    else if (starts_with(alert, "Heuristics.Limits.") ||
             starts_with(alert, "Heuristics.Encrypted."))
        set(verdict, VERDICT_FAILED, "Not fully scanned: ", alert);
    else
        set(verdict, VERDICT_INFECTED, "", alert);
}
