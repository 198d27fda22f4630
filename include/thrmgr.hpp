/**
 * @file thrmgr.hpp
 * @brief The C++17 interface. It is header-only, and calls nothing but the C API.
 *
 * - Each class owns one C handle, is move-only, and gives the handle out with `native_handle()`.
 *   The rules of the C call behind each member hold for the member too.
 * - A failure throws `std::system_error` with the C call's errno value. A timed wait that runs out
 *   is no failure: it returns false.
 * - A callable and its arguments are moved or copied into the job, as `std::thread` does, and so
 *   is a name. They are destroyed once the job has run, has been dropped or has been refused.
 * - A future or a scheduler's request carries an exception to its reader. One that escapes any
 *   other callable terminates the process.
 *
 * The inline namespace keeps these names apart from the library's own in a static link.
 */
#ifndef THRMGR_HPP
#define THRMGR_HPP

#include <thrmgr/pool.hpp>
#include <thrmgr/regular.hpp>
#include <thrmgr/scheduler.hpp>
#include <thrmgr/strand.hpp>

#endif
