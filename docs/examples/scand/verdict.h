/* libclamav's verdict on one file. Left to itself, libclamav calls a file clean when it has given
 * up on it. Here that is an error. */
#ifndef SCAND_VERDICT_H
#define SCAND_VERDICT_H

#include <clamav.h>

enum { VERDICT_SIZE = 512 };

/* What one file may cost, with all that is packed in it. */
struct limits {
    int scan_bytes, recursion, files, scan_ms;
};

struct verdict {
    enum { VERDICT_CLEAN, VERDICT_INFECTED, VERDICT_FAILED } kind;
    char text[VERDICT_SIZE]; /* the reply, unless it is clean */
};

/* Call it once, before any thread uses libclamav. */
cl_error_t verdict_init(void);

/* Call it on each new engine. */
cl_error_t verdict_prepare(struct cl_engine *engine, const struct limits *limits);

void verdict_reach(struct verdict *verdict, const struct cl_engine *engine, const char *path);

#endif
