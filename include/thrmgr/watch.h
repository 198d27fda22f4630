/**
 * @file watch.h
 * @brief Watches: a callback on a strand whenever a descriptor is ready.
 *
 * Watches are level-triggered: what the callback leaves unread is reported again. A report can be
 * out of date by the time it runs, so the descriptor should be non-blocking. Callbacks are events
 * of their strand, and a full strand loses none.
 */
#ifndef THRMGR_WATCH_H
#define THRMGR_WATCH_H

#include <thrmgr/strand.h>

#ifdef __cplusplus
extern "C" {
#endif

/** What a watch waits for, and what it reports. */
enum {
    THRMGR_READ = 1,  /**< A read or an accept would not block. */
    THRMGR_WRITE = 2, /**< A write would not block. */
    THRMGR_HANGUP = 4 /**< The peer sends no more, or has failed. Reported even unasked. */
};

/** A descriptor that a strand waits on. */
typedef struct thrmgr_watch thrmgr_watch_t;

/**
 * Gets what is `ready`, and returns what to wait for next; 0 pauses the watch.
 *
 * A peer that has only stopped sending is a hang-up too, and may still be reading. If the
 * connection breaks later, that is a second one. poll(2) gives `POLLHUP` only for the second kind.
 *
 * After a hang-up, THRMGR_READ is reported while data is left and once more for the end of the
 * input. What the hang-up keeps ready is not reported again until thrmgr_watch_set(), or until more
 * data comes, as when a FIFO gets a new writer.
 */
typedef unsigned (*thrmgr_watch_fn)(void *arg, int fd, unsigned ready);

/**
 * @brief Starts watching a descriptor, without blocking.
 * @param strand The strand that runs the callback. The watch holds a reference to it.
 * @param fd The descriptor, which stays the caller's. Close it after thrmgr_watch_destroy().
 * @param events What to wait for first; 0 starts paused.
 * @param fn The callback.
 * @param arg Its first argument.
 * @param watch Receives the watch before the first callback; NULL on failure. The caller frees it
 * with thrmgr_watch_destroy().
 * @return 0, `EINVAL` (also for a descriptor that is closed or, like a regular file, cannot be
 * waited on), `EBUSY` if the pool has a watch on it already, `ENOMEM`, `EMFILE` if the events
 * thread has no descriptors, `ESHUTDOWN` or `ESTALE`.
 */
THRMGR_API int thrmgr_watch_create(thrmgr_strand_t *strand, int fd, unsigned events,
                                   thrmgr_watch_fn fn, void *arg, thrmgr_watch_t **watch);

/**
 * @brief Changes what a watch waits for, without blocking.
 *
 * A call from another thread, or from a job that runs inside the callback, overrides the result of
 * a callback that is running. The callback's own call is overridden by its result.
 * @param watch The watch.
 * @param events What to wait for; 0 pauses the watch.
 * @return 0, `EINVAL` (also if the descriptor has been closed), `ESHUTDOWN` or `ESTALE`.
 */
THRMGR_API int thrmgr_watch_set(thrmgr_watch_t *watch, unsigned events);

/**
 * @brief Frees a watch, and blocks while its callback runs on another thread.
 *
 * No callback starts afterwards, so the caller may close the descriptor and free `arg`. The
 * callback itself may call this. Watches and timers whose callbacks use each other's handles are
 * destroyed together on their strand: in an event, a callback or a shutdown handler.
 * @param watch The watch, or NULL.
 * @return 0, or `EDEADLK` if the callback waits for the caller. The watch is then freed all the
 * same, but the callback has yet to return.
 */
THRMGR_API int thrmgr_watch_destroy(thrmgr_watch_t *watch);

#ifdef __cplusplus
}
#endif

#endif
