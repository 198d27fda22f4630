/**
 * @file regular.h
 * @brief Regular jobs: a start hook, rounds of work, and a stop hook.
 *
 * The callbacks of a regular job run one at a time, and each sees the writes of the one before.
 * They take turns with the pool's lanes, as a strand's events do. The job holds no worker between
 * rounds, and thrmgr_drain() does not wait for it. Closing the pool
 * ends it as thrmgr_regular_stop() does, but leaves the handle for that call to free.
 */
#ifndef THRMGR_REGULAR_H
#define THRMGR_REGULAR_H

#include <thrmgr/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A job that runs again and again. */
typedef struct thrmgr_regular thrmgr_regular_t;

/** The settings of a regular job. Start from THRMGR_REGULAR_CONFIG_INIT. */
typedef struct thrmgr_regular_config {
    size_t size;        /**< The caller's `sizeof` of this struct. */
    const char *name;   /**< For statistics. Copied. May be NULL. */
    thrmgr_fn on_start; /**< Called once, before the others. May be NULL. */
    thrmgr_fn run;      /**< One round. */
    thrmgr_fn on_stop;  /**< Called once, after the others, and never discarded. May be NULL. */
    void *arg;          /**< Passed to all three. */
    int period_ms;      /**< From start to start; 0 for back to back; -1 for only when woken. */
    unsigned flags;     /**< Must be 0. */
} thrmgr_regular_config_t;

/** Initialises a thrmgr_regular_config_t, whose `run` must then be set. */
#define THRMGR_REGULAR_CONFIG_INIT THRMGR_SIZED_INIT(thrmgr_regular_config_t)

/**
 * @brief Starts a regular job, without blocking. The first round follows `on_start` at once.
 * @param pool The pool, which may be full.
 * @param config The settings.
 * @param regular Receives the job before the first callback; NULL on failure. The caller frees it
 * with thrmgr_regular_stop().
 * @return 0; else `EINVAL`, `ENOMEM`, `EMFILE` or `ESHUTDOWN`, and no callback is made.
 */
THRMGR_API int thrmgr_regular_start(threadpool_t *pool, const thrmgr_regular_config_t *config,
                                    thrmgr_regular_t **regular);

/**
 * @brief Brings the next round forward, without blocking. The period then counts from now.
 *
 * Unless the job is stopped first, a round begins after this call. Several calls may share one.
 * @param regular The job, or NULL.
 */
THRMGR_API void thrmgr_regular_wake(thrmgr_regular_t *regular);

/**
 * @brief Makes thrmgr_cancelled() true in the job, blocks until `on_stop` has run, and frees it.
 *
 * From one of the job's own callbacks it returns at once. `on_stop` may run on the calling thread
 * if that is a worker of the pool, or if no worker is alive and none can start.
 * @param regular The job, or NULL.
 * @return 0, or `EDEADLK` if the wait could never end, as for the holder of exclusive mode or for
 * a job that a round waits for. The regular job is then stopped and freed all the same, but
 * `on_stop` has yet to run.
 */
THRMGR_API int thrmgr_regular_stop(thrmgr_regular_t *regular);

#ifdef __cplusplus
}
#endif

#endif
