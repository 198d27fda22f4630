// The unwinding of a stack through the library. None of it may need memory.
#pragma once

namespace thrmgr::sys {

// A C++ exception from the callback ends the process, as under noexcept, but pthread_exit goes
// through.
void call_terminating_on_exception(void (*callback)(void *, int), void *arg, int status);

} // namespace thrmgr::sys
