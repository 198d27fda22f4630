/**
 * @file pool.h
 * @brief Pools: creating one, submitting jobs, and ending it.
 *
 * Queued plus running jobs stay within `queue_max`, and queued bulk jobs within half of it (or 1).
 * thrmgr_submit() describes the one exception, for jobs that submit to their own full pool.
 *
 * Free workers serve the strands and the lanes in turn, and while both lanes hold work, they start
 * four single jobs per bulk job. Each lane starts its jobs in order. Grouped jobs that the pool's
 * own work submits do not queue behind those, but take turns with them, group by group.
 *
 * A worker that waits for a group is not free: it runs that group's jobs, whatever their lane, and
 * no others. So while every worker is such a parent, nothing else starts.
 *
 * Workers start on demand. They have the CPU affinity, scheduling policy, nice value and
 * floating-point environment of the thread that created the pool, less any CPUs or priority that
 * the whole process has lost since. Without privilege, though, a worker keeps a lower priority of
 * the producer that started it. They block asynchronous signals, except those of profilers.
 *
 * In the child of a fork, a pool is empty and usable. A child forked from a job has the signal mask
 * of the pool's creator, and must exec or `_exit`.
 */
#ifndef THRMGR_POOL_H
#define THRMGR_POOL_H

#include <thrmgr/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The largest `max_threads`. */
#define THRMGR_THREADS_LIMIT 32768

/** The largest `queue_max`. */
#define THRMGR_QUEUE_LIMIT (1 << 24)

/** How deep a worker nests jobs that it runs because their pool is full. */
#define THRMGR_INLINE_DEPTH_LIMIT 64

/** The queue that a job waits in. */
typedef enum {
    THRMGR_SINGLE, /**< For work that somebody is waiting on. */
    THRMGR_BULK    /**< For floods, which may fill only half of the queue. */
} thrmgr_lane_t;

/** What closing a pool does with its queued jobs. */
typedef enum {
    THRMGR_FINISH, /**< Run them. */
    THRMGR_DISCARD /**< Drop them. */
} thrmgr_close_t;

/** A job. The library copies the struct; what it points to stays the caller's. */
typedef struct thrmgr_job {
    thrmgr_fn run;      /**< Called on a worker. */
    void *arg;          /**< Passed to `run` or `drop`. May be NULL. */
    thrmgr_fn drop;     /**< Called instead of `run`, by the thread that cancels. May be NULL. */
    const char *name;   /**< For statistics. Must last until the job starts. May be NULL. */
    jobgroup_t *group;  /**< May be NULL. */
    thrmgr_lane_t lane; /**< The queue to wait in. */
    unsigned flags;     /**< Must be 0. */
} thrmgr_job_t;

/** The settings of a pool. Start from THRMGR_CONFIG_INIT. */
typedef struct thrmgr_config {
    size_t size;      /**< The caller's `sizeof` of this struct. */
    const char *name; /**< Names the threads and the metrics. Copied. Default: "thrmgr". */
    /** Default: the usable CPUs, by affinity and cgroup quota, and at least `min_threads`. */
    int max_threads;
    int min_threads;     /**< Started at once and never reaped. Default: 0. */
    int queue_max;       /**< Queued plus running jobs. Default: max(1024, 2 * `max_threads`). */
    int idle_timeout_ms; /**< How long an idle worker stays; -1 for ever. Default: 30000. */
    size_t stack_size;   /**< Default: the platform's, and at least 1 MiB. */
    thrmgr_fn handler;   /**< Runs what thrmgr_dispatch() queues. May be NULL. */
    thrmgr_fn on_thread_start; /**< Called on each worker before its first job. May be NULL. */
    /** Called on each worker's thread once it no longer counts as a worker. May be NULL. */
    thrmgr_fn on_thread_stop;
    void *context; /**< Passed to the callbacks of this struct but `handler`. */
} thrmgr_config_t;

/** Initialises a thrmgr_config_t to all defaults. */
#define THRMGR_CONFIG_INIT THRMGR_SIZED_INIT(thrmgr_config_t)

/**
 * @brief Creates a pool, and starts its `min_threads` workers.
 * @param config The settings, or NULL for all defaults.
 * @param pool Receives the pool, which the caller frees with thrmgr_destroy(); NULL on failure.
 * @return 0, `EINVAL` for a setting that is negative or past its limit, or `ENOMEM`.
 */
THRMGR_API int thrmgr_create(const thrmgr_config_t *config, threadpool_t **pool);

/**
 * @brief Gives the process-wide pool for blocking jobs, which is made on first use.
 *
 * It allows 64 threads, or four per usable CPU if that is more. Its workers take their settings
 * from the main thread. It ignores thrmgr_close() and thrmgr_destroy().
 * @return The pool, which the library owns, or NULL with errno set to `ENOMEM`.
 */
THRMGR_API threadpool_t *thrmgr_default(void);

/**
 * @brief Submits a function to the single lane, and waits for room as long as it takes.
 * @param pool The pool.
 * @param run The function.
 * @param arg Its argument.
 * @return As thrmgr_submit() with THRMGR_FOREVER.
 */
THRMGR_API THRMGR_MUST_CHECK int thrmgr_run(threadpool_t *pool, thrmgr_fn run, void *arg);

/**
 * @brief Submits a job, and blocks while the pool is full.
 *
 * Blocked producers enter each lane in order of arrival. Once there is room, each waits at most
 * about 1 ms for itself and for each one ahead of it.
 *
 * A job that submits to its own full pool without a time limit waits only while another worker can
 * make room. Otherwise it runs the new job itself, outside the bound and the lane order. When such
 * jobs are nested THRMGR_INLINE_DEPTH_LIMIT deep, or fill half of the stack, it queues the job
 * beyond the bound instead. A job may always do that once, so a chain of jobs that each submit the
 * next never fails. Further ones may exceed the bound by about `max_threads`. After that the call
 * waits for room, or fails with `EDEADLK` if none can come.
 * @param pool The pool.
 * @param job The job.
 * @param timeout_ms How long to wait for room.
 * @return 0 if the job is accepted; else `EINVAL`, `EAGAIN`, `ETIMEDOUT`, `ESHUTDOWN`, `EDEADLK`,
 * `ENOMEM`, `ECANCELED` for a terminated group, or `ESTALE` for a group made before a fork.
 * `ENOMEM` also means that no worker is alive and none can start, or that the job is grouped and
 * comes from nested jobs which have filled seven eighths of the worker's stack.
 */
THRMGR_API THRMGR_MUST_CHECK int thrmgr_submit(threadpool_t *pool, const thrmgr_job_t *job,
                                               int timeout_ms);

/**
 * @brief Submits jobs in order until one is refused, and blocks as thrmgr_submit() does.
 * @param pool The pool.
 * @param jobs The jobs, which may be more than the queue holds.
 * @param count How many there are.
 * @param timeout_ms How long the whole call may wait for room.
 * @param accepted Receives how many jobs were accepted, counted from the first. May be NULL.
 * @return 0 if all are accepted; else what thrmgr_submit() gives for the first that is not.
 */
THRMGR_API THRMGR_MUST_CHECK int thrmgr_submit_batch(threadpool_t *pool, const thrmgr_job_t *jobs,
                                                     size_t count, int timeout_ms,
                                                     size_t *accepted);

/**
 * @brief Blocks until nothing is queued or running. The pool stays open.
 * @param pool The pool.
 * @param timeout_ms How long to wait.
 * @return 0, `EINVAL`, `EAGAIN`, `ETIMEDOUT`, or `EDEADLK` (always, from the pool's own jobs).
 */
THRMGR_API int thrmgr_drain(threadpool_t *pool, int timeout_ms);

/**
 * @brief Changes the number of threads, without blocking. Surplus workers exit after their job.
 * @param pool The pool.
 * @param min_threads The workers to start now and to keep.
 * @param max_threads The most workers, or 0 for the default.
 * @return 0, `EINVAL`, `ESHUTDOWN`, or `ENOMEM`, which leaves the limits as they were.
 */
THRMGR_API int thrmgr_resize(threadpool_t *pool, int min_threads, int max_threads);

/**
 * @brief Refuses new work and releases blocked producers, without blocking.
 *
 * With THRMGR_FINISH the pool's own jobs may still submit grouped work, so that parents can finish.
 * THRMGR_DISCARD, which may follow it, makes thrmgr_cancelled() true and calls `drop` for each
 * queued job on this thread. Classic jobs still run.
 * @param pool The pool.
 * @param mode What to do with the queued jobs.
 * @return 0 or `EINVAL`.
 */
THRMGR_API int thrmgr_close(threadpool_t *pool, thrmgr_close_t mode);

/**
 * @brief Closes a pool with THRMGR_FINISH, waits for its work, joins its threads and frees it.
 *
 * It also waits for blocked producers to leave. Once it has begun, only the pool's own jobs may
 * start a call on the pool. Where the wait could never end, as from one of those jobs, it returns
 * at once and the pool is freed after its last job.
 * @param pool The pool, or NULL.
 */
THRMGR_API void thrmgr_destroy(threadpool_t *pool);

/**
 * @brief Tells a running job whether it has been asked to stop. Never blocks.
 * @return 1 if the caller's job has been cancelled, else 0.
 */
THRMGR_API int thrmgr_cancelled(void);

#ifdef __cplusplus
}
#endif

#endif
