/**
 * @file classic.h
 * @brief The calls that ClamAV's clamd makes, with clamd's conventions.
 *
 * A classic job is a pointer for the pool's handler, and is never dropped. A classic group counts
 * one reference for its owner and one for each accepted dispatch. The handler gives up its job's
 * with thrmgr_group_finished(); the owner gives up its own with the same call, or with
 * thrmgr_group_waitforall().
 */
#ifndef THRMGR_CLASSIC_H
#define THRMGR_CLASSIC_H

#include <thrmgr/base.h>
#include <thrmgr/group.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The bytes of a job's name or command that statistics keep, from its start. */
#define THRMGR_COMMAND_LIMIT 127

/** The bytes of a job's file name that statistics keep, from its end. */
#define THRMGR_FILENAME_LIMIT 767

/** How long thrmgr_printstats() waits for a reader, in all. */
#define THRMGR_WRITE_TIMEOUT_MS 2000

/** libclamav's engine. The library only passes it to the `engine_memory` hook. */
struct cl_engine;

/** How a classic job ended. */
enum thrmgr_exit {
    EXIT_OK,    /**< Counts as ok. */
    EXIT_ERROR, /**< Counts as an error. */
    EXIT_OTHER  /**< Counts only toward the total. */
};

/**
 * @brief Creates a pool with a handler. It starts no thread.
 * @param max_threads The most workers, from 1. Lowered to THRMGR_THREADS_LIMIT.
 * @param idle_timeout The seconds that an idle worker stays. With 0 or less it exits at once.
 * @param max_queue Queued plus running jobs, from 1. Lowered to THRMGR_QUEUE_LIMIT.
 * @param handler Runs each dispatched pointer.
 * @return The pool, which the caller frees with thrmgr_destroy(), or NULL with errno set to
 * `EINVAL` or `ENOMEM`.
 */
THRMGR_API threadpool_t *thrmgr_new(int max_threads, int idle_timeout, int max_queue,
                                    void (*handler)(void *));

/**
 * @brief Queues a pointer for the handler in the single lane, and blocks while the pool is full.
 * @param pool A pool with a handler.
 * @param user_data The pointer. May be NULL.
 * @return 1 if accepted, or 0 with errno set to what thrmgr_submit() would return.
 */
THRMGR_API THRMGR_MUST_CHECK int thrmgr_dispatch(threadpool_t *pool, void *user_data);

/**
 * @brief Like thrmgr_dispatch(), with a group and a lane. A terminated group still accepts.
 * @param pool A pool with a handler.
 * @param group The group, which gains a reference if the job is accepted, or NULL.
 * @param user_data The pointer. May be NULL.
 * @param bulk Non-zero for the bulk lane.
 * @return 1 if accepted, or 0 with errno set.
 */
THRMGR_API THRMGR_MUST_CHECK int thrmgr_group_dispatch(threadpool_t *pool, jobgroup_t *group,
                                                       void *user_data, int bulk);

/**
 * @brief Counts an outcome and gives up one reference to a group. Never blocks.
 * @param group The group, or NULL.
 * @param exitc The outcome.
 * @return 1 if that was the last reference or the group is NULL, else 0.
 */
THRMGR_API int thrmgr_group_finished(jobgroup_t *group, enum thrmgr_exit exitc);

/**
 * @brief Blocks until every job of the group has finished, then gives up the owner's reference.
 *
 * A worker runs the group's queued jobs meanwhile. Jobs on the caller's own stack cannot finish
 * first: they are left out, `error` gains 1 and errno is `EDEADLK`. So are jobs that only the
 * caller could run, once nested jobs have filled its stack; errno is then `ENOMEM`. For a group
 * made before a fork, `error` is 1 and errno is `ESTALE`. Each out-parameter may be NULL.
 * @param group The group, or NULL.
 * @param ok Receives the count of EXIT_OK.
 * @param error Receives the count of EXIT_ERROR, plus 1 if the `should_exit` hook says so.
 * @param total Receives the count of thrmgr_group_finished() calls.
 */
THRMGR_API void thrmgr_group_waitforall(jobgroup_t *group, unsigned *ok, unsigned *error,
                                        unsigned *total);

/**
 * @brief Blocks as thrmgr_drain() does without a limit. A failure sets errno.
 * @param pool The pool.
 */
THRMGR_API void thrmgr_wait_for_threads(threadpool_t *pool);

/**
 * @brief Says in the statistics what the calling job is doing. Off a worker it does nothing.
 *
 * Both texts are copied. One that is too long is cut between UTF-8 characters.
 * @param filename Its last THRMGR_FILENAME_LIMIT bytes are kept. NULL for none.
 * @param command Its first THRMGR_COMMAND_LIMIT bytes are kept. NULL keeps the command and its
 * start time.
 */
THRMGR_API void thrmgr_setactivetask(const char *filename, const char *command);

/**
 * @brief Names the engine that the calling job uses. Off a worker it does nothing.
 *
 * It blocks, as the end of the job does, while an `engine_memory` call on the previous engine is
 * under way. After that the caller may free the previous engine.
 * @param engine The engine, or NULL for none.
 */
THRMGR_API void thrmgr_setactiveengine(const struct cl_engine *engine);

/**
 * @brief Writes clamd's STATS report on all pools.
 *
 * The text goes out in one call of the `write` hook. Without that hook, the call blocks for up to
 * THRMGR_WRITE_TIMEOUT_MS on a reader that stalls, and never raises SIGPIPE.
 * @param fd The descriptor, which may be non-blocking.
 * @param term The byte that follows the closing "END".
 * @return 0, or -1 with errno set: `ETIMEDOUT`, `ENOMEM`, or the error of the write.
 */
THRMGR_API int thrmgr_printstats(int fd, char term);

#ifdef __cplusplus
}
#endif

#endif
