/**
 * @file timer.h
 * @brief Timers: a callback on a strand after a delay, or once every period.
 *
 * A timer never fires early and does not drift. Periods that were missed collapse into one call.
 * Callbacks are events of their strand, and a full strand loses none.
 */
#ifndef THRMGR_TIMER_H
#define THRMGR_TIMER_H

#include <thrmgr/strand.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A time that a strand waits for. */
typedef struct thrmgr_timer thrmgr_timer_t;

/**
 * @brief Creates a timer and sets it, without blocking.
 * @param strand The strand that runs the callback. The timer holds a reference to it.
 * @param delay_ms The time to the first call; -1 leaves the timer disarmed.
 * @param period_ms The time from each call to the next; 0 fires once.
 * @param run The callback.
 * @param arg Its argument.
 * @param timer Receives the timer before the first callback; NULL on failure. The caller frees it
 * with thrmgr_timer_destroy(), even after it has fired.
 * @return 0, `EINVAL`, `ENOMEM`, `EMFILE` if the events thread has no descriptors, `ESHUTDOWN`
 * or `ESTALE`.
 */
THRMGR_API int thrmgr_timer_create(thrmgr_strand_t *strand, int delay_ms, int period_ms,
                                   thrmgr_fn run, void *arg, thrmgr_timer_t **timer);

/**
 * @brief Sets a timer anew, without blocking. A call that is due but has not begun is cancelled.
 * @param timer The timer.
 * @param delay_ms The time from now to the next call; -1 disarms the timer.
 * @param period_ms The time from each call to the next; 0 fires once.
 * @return 0, `EINVAL`, `ESHUTDOWN` or `ESTALE`.
 */
THRMGR_API int thrmgr_timer_set(thrmgr_timer_t *timer, int delay_ms, int period_ms);

/**
 * @brief Frees a timer, and blocks while its callback runs on another thread.
 *
 * No callback starts afterwards, so the caller may free `arg`. The callback itself may call this.
 * See thrmgr_watch_destroy() for callbacks that use each other's handles.
 * @param timer The timer, or NULL.
 * @return 0, or `EDEADLK` if the callback waits for the caller. The timer is then freed all the
 * same, but the callback has yet to return.
 */
THRMGR_API int thrmgr_timer_destroy(thrmgr_timer_t *timer);

#ifdef __cplusplus
}
#endif

#endif
