// Starting and joining threads that take nothing from the thread that starts them.
#pragma once

#include <pthread.h>
#include <sched.h>

#include <array>
#include <cfenv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace thrmgr::sys {

// What a new thread would otherwise inherit from its starter.
class ThreadSettings {
public:
    static ThreadSettings of_this_thread();
    static ThreadSettings of_main_thread();

    // Gives them to the calling thread, as far as the kernel lets it: without privilege, a thread
    // cannot raise the priority that it was started with.
    void adopt() const;

    [[nodiscard]] int cpu_count() const;

private:
    explicit ThreadSettings(pid_t thread);

    std::array<cpu_set_t, 8> cpus_{}; // 8,192 CPUs, the most that Linux can be built for
    int policy_;
    sched_param priority_{};
    int nice_;
    unsigned long timer_slack_ = 50'000;        // the kernel's default, in nanoseconds
    std::optional<std::fenv_t> floating_point_; // none: the default environment
};

class Thread {
public:
    // The thread starts with asynchronous signals blocked. A stack size of 0 is the default.
    // Returns 0 or pthread_create's error.
    int start(void *(*main)(void *), void *arg, std::size_t stack_size);

    // Both do nothing if there is no thread, and leave none.
    void join();
    void detach();

    [[nodiscard]] bool is_this_thread() const {
        return handle_ && pthread_equal(*handle_, pthread_self()) != 0;
    }

private:
    std::optional<pthread_t> handle_;
};

// The kernel keeps the first 15 bytes.
void name_this_thread(std::string_view name);

// Tells a thread how much of its stack is left.
class StackGauge {
public:
    // To be called near the top of the thread's stack.
    void mark_top();
    [[nodiscard]] bool is_half_used();

private:
    std::uintptr_t top_ = 0;
    std::uintptr_t bottom_ = 0; // 0 until it is known
};

// Registers handlers with pthread_atfork. Returns 0 or ENOMEM.
int on_fork(void (*prepare)(), void (*parent)(), void (*child)());

} // namespace thrmgr::sys
