/**
 * @file chain.h
 * @brief Chains: steps that run in order, as one job.
 */
#ifndef THRMGR_CHAIN_H
#define THRMGR_CHAIN_H

#include <thrmgr/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The result of a step that wants to run again. No errno value equals it, negated or not. */
#define THRMGR_AGAIN (-4096)

/** One step of a chain. */
typedef struct thrmgr_step {
    /** Returns 0 to go on, THRMGR_AGAIN to repeat, or anything else to end the chain. */
    int (*run)(void *arg);
    void *arg;      /**< Passed to `run` and `drop`. May be NULL. */
    thrmgr_fn drop; /**< Called if the chain ends before this step has finished. May be NULL. */
} thrmgr_step_t;

/**
 * @brief Submits steps as one job of the single lane, and blocks as thrmgr_submit() does.
 *
 * The chain ends early if a step fails, or if thrmgr_cancelled() is true before a call of `run`.
 * Each step of an accepted chain either finishes, by returning anything but THRMGR_AGAIN, or gets
 * one call of `drop`; so a step that is cancelled between two repeats is dropped. Drops run in
 * order: on the worker if the chain has started, and otherwise on the thread that cancels.
 * @param pool The pool.
 * @param steps The steps, which are copied.
 * @param count How many there are. A chain of none is a job that does nothing.
 * @param group The job's group, or NULL.
 * @param timeout_ms How long to wait for room.
 * @return As thrmgr_submit(). No step of a refused chain is run or dropped.
 */
THRMGR_API THRMGR_MUST_CHECK int thrmgr_submit_chain(threadpool_t *pool, const thrmgr_step_t *steps,
                                                     size_t count, jobgroup_t *group,
                                                     int timeout_ms);

#ifdef __cplusplus
}
#endif

#endif
