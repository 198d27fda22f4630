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

/** The text formats of thrmgr_format_stats(). */
typedef enum {
    THRMGR_FORMAT_CLAMD,     /**< What thrmgr_printstats() writes, with a newline after "END". */
    THRMGR_FORMAT_PROMETHEUS /**< Prometheus's text exposition format, version 0.0.4. */
} thrmgr_format_t;

/**
 * @brief Describes all pools as text. It blocks only for as long as the `engine_memory` hook does.
 * @param format The format.
 * @param text Receives the text, which the caller frees with free(); NULL on failure.
 * @return 0, `EINVAL` or `ENOMEM`.
 */
THRMGR_API int thrmgr_format_stats(thrmgr_format_t format, char **text);

/** Told of an overdue job. `name` and `file` may be empty, and last until it returns. */
typedef void (*thrmgr_watchdog_fn)(void *arg, const char *name, const char *file, uint64_t age_ms);

/**
 * @brief Has a function called, once per job, for each job or event that runs past a limit.
 *
 * The calls come from a thread of the watchdog's own, which looks eight times per limit. So a
 * call is never early, and about an eighth of the limit late. Of nested jobs it sees the innermost.
 * This call replaces any earlier watchdog, and blocks, as thrmgr_destroy() does, until a call of
 * that one's function on another thread has returned. In the child of a fork the watchdog is off.
 * @param pool The pool.
 * @param limit_ms The limit, from 1.
 * @param report The function, or NULL to turn the watchdog off.
 * @param arg Its first argument.
 * @return 0, `EINVAL`, `ESHUTDOWN` during destroy, or `ENOMEM`, which keeps the earlier watchdog.
 */
THRMGR_API int thrmgr_set_watchdog(threadpool_t *pool, int limit_ms, thrmgr_watchdog_fn report,
                                   void *arg);

#ifdef __cplusplus
}
#endif

#endif
