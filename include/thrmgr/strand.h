/**
 * @file strand.h
 * @brief Strands: events that run in order, one at a time, on the workers of a pool.
 *
 * Each event sees the writes of the one before, so state that only one strand touches needs no
 * lock. An idle strand holds no thread. Events have a bound of their own: they do not count toward
 * the `queue_max` or the counters of the pool, and a full pool does not hold them up. Strands take
 * turns with one another and with the pool's lanes, so an event does not wait for queued jobs.
 *
 * A strand may outlive its pool, and then answers `ESHUTDOWN`. In the child of a fork, one that was
 * made before it answers `ESTALE`, runs nothing, and is safe to release.
 */
#ifndef THRMGR_STRAND_H
#define THRMGR_STRAND_H

#include <thrmgr/pool.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A queue of events that run one at a time. */
typedef struct thrmgr_strand thrmgr_strand_t;

/** The settings of a strand. Start from THRMGR_STRAND_CONFIG_INIT. */
typedef struct thrmgr_strand_config {
    size_t size;      /**< The caller's `sizeof` of this struct. */
    const char *name; /**< Stands in statistics for events without a name. Copied. May be NULL. */
    int quantum;      /**< How many events run before other work gets a turn. Default: 5. */
    int queue_max;    /**< Queued events, up to THRMGR_QUEUE_LIMIT. Default: 1024. */
} thrmgr_strand_config_t;

/** Initialises a thrmgr_strand_config_t to all defaults. */
#define THRMGR_STRAND_CONFIG_INIT THRMGR_SIZED_INIT(thrmgr_strand_config_t)

/**
 * @brief Creates a strand, without blocking.
 * @param pool The pool whose workers run its events.
 * @param config The settings, or NULL for all defaults.
 * @param strand Receives the strand, with one reference for the caller to release; NULL on failure.
 * @return 0, `EINVAL`, `ENOMEM` or `ESHUTDOWN`.
 */
THRMGR_API int thrmgr_strand_create(threadpool_t *pool, const thrmgr_strand_config_t *config,
                                    thrmgr_strand_t **strand);

/**
 * @brief Queues an event, and blocks while the strand is full.
 *
 * Blocked producers enter in order of arrival. Once there is room, each waits at most about 1 ms
 * for itself and for each one ahead of it. A job or an event of the pool that waits without a time
 * limit runs the strand's oldest event itself if the strand is not running, and may so pass
 * producers in line. It must hold no lock that the strand's events need.
 * @param strand The strand.
 * @param event The event, which is copied. Its `group` must be NULL, and its `lane` has no effect.
 * @param timeout_ms How long to wait for room.
 * @return 0 if the event is accepted; else `EINVAL`, `EAGAIN`, `ETIMEDOUT`, `ESHUTDOWN`, `ESTALE`,
 * `ENOMEM` (also when no worker is alive and none can start), or `EDEADLK` if making room
 * depends on the caller's return, as when the caller is one of the strand's own events.
 */
THRMGR_API THRMGR_MUST_CHECK int thrmgr_strand_submit(thrmgr_strand_t *strand,
                                                      const thrmgr_job_t *event, int timeout_ms);

/**
 * @brief Takes matching events out of the queue, and calls their `drop` on this thread.
 *
 * It does not block, and leaves alone the running event and the callbacks of watches and timers.
 * @param strand The strand, or NULL.
 * @param run The function to match, or NULL for any.
 * @param arg The argument to match, or NULL for any.
 * @return How many events were dropped.
 */
THRMGR_API size_t thrmgr_strand_purge(thrmgr_strand_t *strand, thrmgr_fn run, void *arg);

/**
 * @brief Registers a handler for the strand's shutdown, without blocking.
 *
 * Handlers run on the strand after its last event, last registered first, and are never discarded.
 * If no worker is alive and none can start, they run on the thread that shuts the strand down.
 * @param strand The strand.
 * @param run The handler.
 * @param arg Its argument.
 * @return 0; else `EINVAL`, `ENOMEM`, `ESHUTDOWN` or `ESTALE`, and the handler is never called.
 */
THRMGR_API int thrmgr_strand_on_shutdown(thrmgr_strand_t *strand, thrmgr_fn run, void *arg);

/**
 * @brief Refuses new events and ends the strand's watches and timers, without blocking.
 *
 * Blocked producers get `ESHUTDOWN`. The queued events still run, and then the shutdown handlers.
 * The last release does this too, and so does closing the pool. A second call does nothing.
 * @param strand The strand, or NULL.
 */
THRMGR_API void thrmgr_strand_shutdown(thrmgr_strand_t *strand);

/**
 * @brief Adds a reference, which the caller releases. Never blocks.
 * @param strand The strand, or NULL.
 */
THRMGR_API void thrmgr_strand_retain(thrmgr_strand_t *strand);

/**
 * @brief Lets go of a reference, without blocking. Each watch and timer holds one as well.
 *
 * The last release shuts the strand down. It is freed after its events and handlers have run.
 * @param strand The strand, or NULL.
 */
THRMGR_API void thrmgr_strand_release(thrmgr_strand_t *strand);

#ifdef __cplusplus
}
#endif

#endif
