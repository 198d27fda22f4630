/**
 * @file hooks.h
 * @brief Process-wide hooks into the host: its log, its exit flag, its output and its engine.
 */
#ifndef THRMGR_HOOKS_H
#define THRMGR_HOOKS_H

#include <thrmgr/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** @cond */
struct cl_engine;
/** @endcond */

/** The levels of the log, most severe first. */
enum {
    THRMGR_LOG_ERROR = 1, /**< A call was refused for a bad argument or a missing resource. */
    THRMGR_LOG_WARNING,   /**< The pool carries on with less than it should have. */
    THRMGR_LOG_INFO,      /**< A pool was created or destroyed. */
    THRMGR_LOG_DEBUG      /**< A worker started or stopped. */
};

/** The hooks. Each may be NULL, and may be called on any thread. Start from THRMGR_HOOKS_INIT. */
typedef struct thrmgr_hooks {
    size_t size;   /**< The caller's `sizeof` of this struct. */
    void *context; /**< Passed to each hook. */
    int log_level; /**< The least severe level to log. Default: THRMGR_LOG_WARNING. */
    /** Gets one line, without a newline. Must not wait for a pool's work. */
    void (*log)(void *context, int level, const char *message);
    /** Returns non-zero once the host is shutting down. */
    int (*should_exit)(void *context);
    /** Writes all of a report. Returns 0, or non-zero with errno set. */
    int (*write)(void *context, int fd, const char *bytes, size_t length);
    /** Gives the bytes that an engine uses and holds. Returns 0. Must not call the library. */
    int (*engine_memory)(void *context, const struct cl_engine *engine, size_t *used,
                         size_t *total);
} thrmgr_hooks_t;

/** Initialises a thrmgr_hooks_t with no hook set. */
#define THRMGR_HOOKS_INIT THRMGR_SIZED_INIT(thrmgr_hooks_t)

/**
 * @brief Replaces the hooks, and blocks until calls of the old ones have returned.
 * @param hooks The hooks, which are copied, or NULL for none.
 * @return 0, `EINVAL`, or `EDEADLK` from inside a hook, which changes nothing.
 */
THRMGR_API int thrmgr_set_hooks(const thrmgr_hooks_t *hooks);

#ifdef __cplusplus
}
#endif

#endif
