/* What clamd needs beside libthrmgr's classic API. See docs/porting-clamd.md. */
#ifndef CLAMD_HOOKS_H
#define CLAMD_HOOKS_H

/* Call it before thrmgr_new(), with the same number of threads. Returns 0 or an errno value. */
int hooks_install(int max_threads);

/* A MULTISCAN keeps its thread to the end. If they took every thread, nothing else would run, the
 * queue would fill, and the thread that answers PING would block on it. So this returns 0 for the
 * one that would take the last thread. Otherwise it returns 1, and multiscan_leave() must follow.
 */
int multiscan_enter(void);
void multiscan_leave(void);

#endif
