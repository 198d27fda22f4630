/**
 * @file base.h
 * @brief The version, and the types that every topic shares.
 */
#ifndef THRMGR_BASE_H
#define THRMGR_BASE_H

#include <stddef.h>
#include <stdint.h>

/** The version of these headers. */
#define THRMGR_VERSION "1.0.0"

/** A `timeout_ms` with no limit. */
#define THRMGR_FOREVER (-1)

/** @cond */
#define THRMGR_API __attribute__((visibility("default")))
#define THRMGR_MUST_CHECK __attribute__((warn_unused_result))

/* Sets `size` and zeroes the rest. Each dialect has its own way to say so without a warning. */
#ifdef __cplusplus
#define THRMGR_SIZED_INIT(type)    \
    ([] {                          \
        type sized{};              \
        sized.size = sizeof sized; \
        return sized;              \
    }())
#else
#define THRMGR_SIZED_INIT(type) \
    { .size = sizeof(type) }
#endif
/** @endcond */

#ifdef __cplusplus
extern "C" {
#endif

/** A pool of worker threads with a bounded queue. */
typedef struct thrmgr_pool threadpool_t;

/** A set of jobs that can be waited for, or terminated, together. */
typedef struct thrmgr_group jobgroup_t;

/** A callback, which gets the pointer that was given with it. */
typedef void (*thrmgr_fn)(void *arg);

/**
 * @brief Tells the version of the loaded library.
 * @return A static string such as "1.0.0".
 */
THRMGR_API const char *thrmgr_version(void);

#ifdef __cplusplus
}
#endif

#endif
