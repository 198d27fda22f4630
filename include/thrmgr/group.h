/**
 * @file group.h
 * @brief Groups: waiting for a set of jobs, or terminating it.
 *
 * A group may hold jobs of several pools. Its first job makes it classic or new, and a job of the
 * other kind is then refused with `EINVAL`.
 */
#ifndef THRMGR_GROUP_H
#define THRMGR_GROUP_H

#include <thrmgr/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @brief Creates an empty group.
 * @return The group, which the caller releases, or NULL with errno set to `ENOMEM`.
 */
THRMGR_API jobgroup_t *thrmgr_group_new(void);

/**
 * @brief Blocks until every job of the group has ended. The group can be used again.
 *
 * A worker that waits without a limit runs the group's queued jobs of its own pool, and no others.
 * They run on its stack, so the pool's `stack_size` limits how deep such waits nest.
 * @param group The group. NULL has nothing to wait for.
 * @param timeout_ms How long to wait.
 * @return 0, `EAGAIN`, `ETIMEDOUT`, `ESTALE`, or `EDEADLK`, as when a job of the group is on the
 * caller's own stack.
 */
THRMGR_API int thrmgr_group_wait(jobgroup_t *group, int timeout_ms);

/**
 * @brief Drops the group's queued jobs on this thread, and asks its running ones to stop.
 *
 * It does not block. Later and blocked submits to the group get `ECANCELED`. Classic jobs are
 * neither dropped nor refused: their handler asks thrmgr_group_need_terminate().
 * @param group The group, or NULL.
 */
THRMGR_API void thrmgr_group_terminate(jobgroup_t *group);

/**
 * @brief Tells whether the group's work should stop. Never blocks.
 * @param group The group, or NULL.
 * @return 1 if the group is terminated or the `should_exit` hook says so, else 0.
 */
THRMGR_API int thrmgr_group_need_terminate(jobgroup_t *group);

/**
 * @brief Lets go of a group, without blocking. It is freed when its last job has ended.
 * @param group The group, or NULL.
 */
THRMGR_API void thrmgr_group_release(jobgroup_t *group);

#ifdef __cplusplus
}
#endif

#endif
