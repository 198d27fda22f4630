/**
 * @file exclusive.h
 * @brief Exclusive mode: a moment in which nothing else runs on a pool.
 */
#ifndef THRMGR_EXCLUSIVE_H
#define THRMGR_EXCLUSIVE_H

#include <thrmgr/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @brief Blocks until no other job or event of the pool runs, and lets none start.
 *
 * While the request is pending, only work that running jobs wait for may start. The pool goes on
 * accepting work up to its bound. The holder's own waits for queued work or for room are `EDEADLK`.
 * @param pool The pool. The caller may be one of its jobs, or any other thread.
 * @param timeout_ms How long to wait. After a failure the pool carries on.
 * @return 0, `EINVAL`, `EAGAIN`, `ETIMEDOUT`, `EBUSY` if the mode is requested or held already, or
 * `EDEADLK` if a running job waits for the caller.
 */
THRMGR_API THRMGR_MUST_CHECK int thrmgr_exclusive_begin(threadpool_t *pool, int timeout_ms);

/**
 * @brief Ends exclusive mode, without blocking. A job that returns, or thrmgr_destroy() by the
 * holder, ends it too.
 * @param pool The pool.
 * @return 0, `EINVAL`, or `EPERM` if the calling thread is not the holder.
 */
THRMGR_API int thrmgr_exclusive_end(threadpool_t *pool);

#ifdef __cplusplus
}
#endif

#endif
