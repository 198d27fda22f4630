/* Stands in for ClamAV's header of this name, with only what hooks.c uses. */
#ifndef TESTS_CLAMD_SERVER_H
#define TESTS_CLAMD_SERVER_H

#include <pthread.h>

extern int progexit;
extern pthread_mutex_t exit_mutex;

#endif
