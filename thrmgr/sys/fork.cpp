#include "sys/fork.hpp"

#include <unistd.h>

#include "sys/thread_settings.hpp"

namespace thrmgr::sys {

namespace {

using detail::forks_under_way;

constinit Atomic<void (*)()> repair_library{nullptr};
constinit Atomic<bool> installed{false};
constinit Atomic<pid_t> parent{0};
constinit Atomic<bool> repair_begun{false};

// An earlier handler of the host may have started threads, so several may come here at once.
void repair_once() {
    if (repair_begun.exchange(true)) {
        while (forks_under_way.load() != 0) yield();
        return;
    }
    ++detail::fork_generation;
    repair_library.load()();
    forks_under_way.store(0);
}

void before_fork() {
    catch_up_with_fork();
    repair_begun.store(false);
    parent.store(getpid());
    forks_under_way.fetch_add(1);
}

void in_parent() { forks_under_way.fetch_sub(1); }

void in_child() {
    if (forks_under_way.load() != 0) repair_once();
    restore_creators_signal_mask();
}

} // namespace

void detail::repair_if_child() {
    if (getpid() != parent.load()) repair_once();
}

// Threads that race here may each install the handlers, which does no harm.
int repair_after_each_fork(void (*repair)()) {
    if (installed.load()) return 0;
    repair_library.store(repair);
    const int error = pthread_atfork(before_fork, in_parent, in_child);
    if (error == 0) installed.store(true);
    return error;
}

} // namespace thrmgr::sys
