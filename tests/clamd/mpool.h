/* Stands in for ClamAV's header of this name, with only what hooks.c uses. */
#ifndef TESTS_CLAMD_MPOOL_H
#define TESTS_CLAMD_MPOOL_H

#include <stddef.h>

struct cl_engine;
int MPOOL_GETSTATS(const struct cl_engine *engine, size_t *used, size_t *total);

#endif
