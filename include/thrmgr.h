/**
 * @file thrmgr.h
 * @brief A thread pool with bounded queues. This header includes the whole C API.
 *
 * These rules hold for every call, unless its own description says otherwise.
 *
 * - An `int` result is 0 or a positive errno value: `EINVAL` for a bad argument, `ENOMEM` when
 *   no memory or thread is to be had, `EAGAIN` when a call with timeout 0 would have to wait,
 *   `ETIMEDOUT`, `ESHUTDOWN` after close, `EDEADLK` for a wait that could never end, and `ESTALE`
 *   for a handle made before a fork. `EINVAL` and `ENOMEM` also send their cause to the log hook.
 * - A `timeout_ms` of 0 never waits, and a negative one has no limit. Clocks are monotonic.
 * - An accepted job gets exactly one call, of `run` or of `drop`. A refused job gets neither.
 * - Any thread may make any call, and so may a job. The library holds no lock while your code
 *   runs. A worker that waits without a limit runs the work it waits for, or gets `EDEADLK`; a
 *   timed wait runs no job. Hold no lock that the awaited work needs.
 * - A struct with a `size` field can grow in later releases: start from its `_INIT` macro. A zero
 *   field takes its default, and a NULL config takes them all. Non-zero `flags`, or non-zero bytes
 *   past the fields that this release knows, are `EINVAL`.
 * - The library never exits, aborts, prints or installs a signal handler. Signals do not interrupt
 *   its calls, and none of them is a cancellation point. A C++ exception that escapes a callback
 *   terminates the process.
 */
#ifndef THRMGR_H
#define THRMGR_H

#include <thrmgr/base.h>
#include <thrmgr/chain.h>
#include <thrmgr/classic.h>
#include <thrmgr/exclusive.h>
#include <thrmgr/group.h>
#include <thrmgr/hooks.h>
#include <thrmgr/pool.h>
#include <thrmgr/regular.h>
#include <thrmgr/scheduler.h>
#include <thrmgr/stats.h>
#include <thrmgr/strand.h>
#include <thrmgr/timer.h>
#include <thrmgr/watch.h>

#endif
