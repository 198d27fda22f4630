// What a pool's threads take from the thread that created the pool, rather than from whichever
// thread happens to start them.
//
// A thread changes only what differs, since a system-call filter may kill it for trying. Nor does
// it take back CPUs or priority that the whole process has lost since, as through taskset(1).
#pragma once

#include <sched.h>
#include <sys/types.h>

#include <array>
#include <cfenv>
#include <csignal>
#include <optional>

namespace thrmgr::sys {

using ThreadId = pid_t; // 0 for none

ThreadId this_thread_id();

// How the kernel schedules one thread.
struct Scheduling {
    // What a thread started by that one would inherit. Nothing if it is not in this process.
    static std::optional<Scheduling> of(ThreadId thread);

    bool operator==(const Scheduling &other) const;

    std::array<cpu_set_t, 8> cpus{}; // 8,192 CPUs, the most that Linux can be built for
    int policy = SCHED_OTHER;
    int priority = 0; // of a real-time policy
    int nice = 0;
};

class ThreadSettings {
public:
    static ThreadSettings of_this_thread();
    static ThreadSettings of_main_thread();

    // Gives them to the calling thread, which they must outlive. Without privilege, it keeps a
    // lower priority that it was started with. `sibling` is a thread that adopted them earlier.
    void adopt(ThreadId sibling = 0) const;

    [[nodiscard]] int cpu_count() const;

private:
    explicit ThreadSettings(ThreadId creator);
    [[nodiscard]] Scheduling still_allowed(const Scheduling &own, ThreadId sibling) const;

    ThreadId creator_;
    Scheduling scheduling_;
    Scheduling main_scheduling_; // at the same moment
    sigset_t signal_mask_{};
    // Another thread's cannot be read.
    std::optional<int> timer_slack_;            // none: whatever is inherited
    std::optional<std::fenv_t> floating_point_; // none: the default environment
};

// For the child of a fork. If one of the library's threads has forked, this gives the child the
// signal mask of the pool's creator, so that a program which it runs can be terminated.
void restore_creators_signal_mask();

} // namespace thrmgr::sys
