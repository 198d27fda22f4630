/**
 * @file stats.h
 * @brief Statistics. They need no worker, so they answer on a stuck pool.
 */
#ifndef THRMGR_STATS_H
#define THRMGR_STATS_H

#include <thrmgr/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A pool at one moment. Strand events are not jobs, and are not counted. */
typedef struct thrmgr_stats {
    size_t size;              /**< The caller's `sizeof` of this struct. */
    int threads_live;         /**< Workers that exist. */
    int threads_idle;         /**< Those of them that run nothing. */
    int max_threads;          /**< The limit on workers. */
    int queue_max;            /**< The limit on queued plus running jobs. */
    int queued_single;        /**< Jobs that wait in the single lane. */
    int queued_bulk;          /**< Jobs that wait in the bulk lane. */
    int running;              /**< Jobs that have left a lane and not yet returned. */
    uint64_t accepted;        /**< Jobs accepted. */
    uint64_t completed;       /**< Jobs that ran. */
    uint64_t dropped;         /**< Jobs that were cancelled before they started. */
    uint64_t refused;         /**< Well-formed jobs that were turned away. */
    uint64_t threads_started; /**< Workers started. */
    uint64_t threads_reaped;  /**< Workers that have exited. */
} thrmgr_stats_t;

/** Initialises a thrmgr_stats_t for thrmgr_get_stats(). */
#define THRMGR_STATS_INIT THRMGR_SIZED_INIT(thrmgr_stats_t)

/**
 * @brief Reads the statistics of one pool. Never blocks.
 * @param pool The pool.
 * @param stats Receives as many bytes as its `size` says. Fields of later releases become 0.
 * @return 0 or `EINVAL`.
 */
THRMGR_API int thrmgr_get_stats(threadpool_t *pool, thrmgr_stats_t *stats);

/**
 * @brief Takes the statistics of every pool, then shows them to a function, newest pool first.
 * @param visit The function. `name` and `stats` last until it returns.
 * @param arg Its first argument.
 * @return 0, `EINVAL` or `ENOMEM`.
 */
THRMGR_API int thrmgr_foreach_stats(void (*visit)(void *arg, const char *name,
                                                  const thrmgr_stats_t *stats),
                                    void *arg);

#ifdef __cplusplus
}
#endif

#endif
