/* Stands in for ClamAV's header of this name, with only what hooks.c uses. */
#ifndef TESTS_CLAMD_OUTPUT_H
#define TESTS_CLAMD_OUTPUT_H

typedef enum { LOGG_ERROR = 1, LOGG_WARNING, LOGG_DEBUG_NV } loglevel_t;

__attribute__((format(printf, 2, 3))) int logg(loglevel_t level, const char *format, ...);
__attribute__((format(printf, 2, 3))) int mdprintf(int fd, const char *format, ...);

#endif
