/**
 * @file scheduler.h
 * @brief Schedulers: work that runs on a pool, and completions that run on your own thread.
 *
 * Every accepted request gets one call of `done`, inside thrmgr_scheduler_run(),
 * thrmgr_scheduler_poll() or thrmgr_scheduler_destroy(). One thread at a time may be inside those
 * three, and a `done` may call them again. Any thread may make the other calls. Only after
 * thrmgr_scheduler_release() can a `done` run anywhere else.
 *
 * A scheduler may outlive its pool: it then refuses requests, and still delivers completions. In
 * the child of a fork it answers `ESTALE`, calls no `done`, and may be destroyed.
 */
#ifndef THRMGR_SCHEDULER_H
#define THRMGR_SCHEDULER_H

#include <thrmgr/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A queue of requests, and a queue of their completions. */
typedef struct thrmgr_scheduler thrmgr_scheduler_t;

/** A request. The library copies the struct; what it points to stays the caller's. */
typedef struct thrmgr_request {
    thrmgr_fn work; /**< Called on a worker. */
    /** Called with 0 if `work` has run, or with `ECANCELED` if it never will. May be NULL. */
    void (*done)(void *arg, int status);
    void *arg;        /**< Passed to `work` and `done`. May be NULL. */
    const char *name; /**< For statistics. Must last until `work` or `done` starts. May be NULL. */
    int priority;     /**< Higher ones start first, and are delivered first. */
    unsigned flags;   /**< Must be 0. */
} thrmgr_request_t;

/**
 * @brief Creates a scheduler, without blocking. It holds one descriptor and no thread.
 * @param pool The pool that runs its work.
 * @param scheduler Receives the scheduler, which the caller frees with thrmgr_scheduler_destroy();
 * NULL on failure.
 * @return 0, `EINVAL`, `ESHUTDOWN`, `ENOMEM`, or `EMFILE` or `ENFILE` for want of a descriptor.
 */
THRMGR_API int thrmgr_scheduler_create(threadpool_t *pool, thrmgr_scheduler_t **scheduler);

/**
 * @brief Makes a request, and blocks while the pool is full, as thrmgr_submit() does.
 *
 * Until its work ends, a request counts as one job of the pool's single lane, with which the
 * scheduler takes turns. Priority orders the requests of one scheduler, and wins it no extra turn.
 * Requests of equal priority start in order, and complete in the order in which their work ends.
 * Closing the pool with THRMGR_DISCARD cancels the queued requests.
 * @param scheduler The scheduler.
 * @param request The request.
 * @param timeout_ms How long to wait for room.
 * @param id Receives the request's id before `work` or `done` can start; 0, which is no request's
 * id, on failure. May be NULL.
 * @return 0 if the request is accepted; else `EINVAL`, `EAGAIN`, `ETIMEDOUT`, `EDEADLK`, `ENOMEM`,
 * `ESTALE`, or `ESHUTDOWN` once the pool is closed or the scheduler's destroy has begun.
 */
THRMGR_API THRMGR_MUST_CHECK int thrmgr_scheduler_request(thrmgr_scheduler_t *scheduler,
                                                          const thrmgr_request_t *request,
                                                          int timeout_ms, uint64_t *id);

/**
 * @brief Cancels a request, without blocking and without calling its `done`.
 * @param scheduler The scheduler.
 * @param id The request's id.
 * @return 0 if it was queued: its slot in the pool is free, and `done` will get `ECANCELED`.
 * `EBUSY` if its work is running, for which thrmgr_cancelled() is now true. `ENOENT` if the work
 * has ended or was cancelled before. Else `EINVAL` or `ESTALE`.
 */
THRMGR_API int thrmgr_scheduler_cancel(thrmgr_scheduler_t *scheduler, uint64_t id);

/**
 * @brief Blocks, and delivers completions, until no request is outstanding or it is stopped.
 *
 * A worker of the pool also runs the scheduler's queued work, and no other job.
 * @param scheduler The scheduler.
 * @return 0, `EINVAL`, `ESTALE`, `EBUSY` if another thread is delivering, or `EDEADLK` if what is
 * left could never complete: as from the scheduler's own work, or for the holder of exclusive mode.
 */
THRMGR_API int thrmgr_scheduler_run(thrmgr_scheduler_t *scheduler);

/**
 * @brief Makes thrmgr_scheduler_run() return after its current callback. Async-signal-safe.
 *
 * If no run is under way, the next one returns at once. Requests stay as they are, and a later run
 * carries on with them.
 * @param scheduler The scheduler, or NULL.
 */
THRMGR_API void thrmgr_scheduler_stop(thrmgr_scheduler_t *scheduler);

/**
 * @brief Gives a descriptor that is readable while completions wait, for any event loop.
 *
 * Watch it for reading, level- or edge-triggered, and answer with thrmgr_scheduler_poll(). Do not
 * read or close it, and take it out of the loop before the scheduler is destroyed. If it has been
 * closed all the same, as by closefrom(3), this call opens a new one.
 * @param scheduler The scheduler.
 * @return The descriptor, which is close-on-exec and above 2, or -1 with errno set to `EINVAL`,
 * `ESTALE`, or what thrmgr_scheduler_create() gives for want of a descriptor.
 */
THRMGR_API int thrmgr_scheduler_fd(thrmgr_scheduler_t *scheduler);

/**
 * @brief Delivers the completions that wait. Never blocks.
 *
 * It delivers no more than were waiting when it began, so a `done` that makes a new request cannot
 * keep the caller from its other events.
 * @param scheduler The scheduler.
 * @return How many it delivered: 0 too if another thread is delivering, or the handle is unusable.
 */
THRMGR_API size_t thrmgr_scheduler_poll(thrmgr_scheduler_t *scheduler);

/**
 * @brief Cancels every request, waits for running work, delivers what is left and frees the handle.
 *
 * Running work sees thrmgr_cancelled(), and blocked requests get `ESHUTDOWN`. Once it has begun,
 * only the scheduler's own `work` and `done` may start a call on it. It may be called from `done`.
 * @param scheduler The scheduler, or NULL.
 * @return 0, and the handle is gone. Otherwise it is still the caller's to destroy: `EBUSY` if
 * another thread is delivering, or `EDEADLK` from the scheduler's own work, and nothing has
 * changed; or `EDEADLK` if running work waits for the caller, and the requests are cancelled.
 */
THRMGR_API int thrmgr_scheduler_destroy(thrmgr_scheduler_t *scheduler);

/**
 * @brief Gives up the handle as thrmgr_scheduler_destroy() does, but cannot fail.
 *
 * Where that call would fail, this one cancels every request and does not wait. The scheduler is
 * freed once its work has ended and no thread is delivering. Whichever thread is the last to leave
 * it, which may be a worker, first delivers what is left. So what `work` and `done` use must
 * outlast this call, and such a `done` must not end its thread.
 * @param scheduler The scheduler, or NULL.
 */
THRMGR_API void thrmgr_scheduler_release(thrmgr_scheduler_t *scheduler);

#ifdef __cplusplus
}
#endif

#endif
