// Carrying on after pthread_cancel, which is the only way to end a sleep in epoll_wait that needs
// neither a descriptor nor one of the host's signals.
#pragma once

namespace thrmgr::sys {

// Calls `body` with cancellation disabled. If it enables that and is cancelled, it is called again
// on a new thread, until it returns. The calling thread waits for that, so it is still the one to
// join, and then exits. With no thread to be had, it makes the call itself and can be cancelled no
// more. `body` must not rely on destructors of its locals to run at a cancellation.
using RestartableBody = void (*)(void *arg, bool cancellable);
void run_with_restarts(RestartableBody body, void *arg);

} // namespace thrmgr::sys
