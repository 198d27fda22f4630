#include "sys/thread.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "sys/primitives.hpp"

namespace thrmgr::sys {

namespace {

constexpr std::size_t kLeastDefaultStack = std::size_t{1} << 20;
// Room for the library's own frames, and no less than any architecture's PTHREAD_STACK_MIN.
constexpr std::size_t kLeastStack = std::size_t{128} << 10;

std::size_t effective_stack_size(std::size_t requested) {
    if (requested != 0) return std::max(requested, kLeastStack);
    pthread_attr_t defaults;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(&defaults, &requested);
    pthread_attr_destroy(&defaults);
    return std::max(requested, kLeastDefaultStack);
}

// A fault's signal stays open: if it is blocked, the kernel skips the host's crash handler.
sigset_t asynchronous_signals() {
    sigset_t signals;
    sigfillset(&signals);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) {
        sigdelset(&signals, fault);
    }
    return signals;
}

std::uintptr_t stack_position() {
    return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
}

} // namespace

ThreadSettings::ThreadSettings(pid_t thread)
    : policy_(sched_getscheduler(thread)),
      nice_(getpriority(PRIO_PROCESS, static_cast<id_t>(thread))) {
    sched_getaffinity(thread, sizeof cpus_, cpus_.data());
    sched_getparam(thread, &priority_);
}

ThreadSettings ThreadSettings::of_this_thread() {
    ThreadSettings settings(0);
    std::fegetenv(&settings.floating_point_.emplace());
    settings.timer_slack_ = static_cast<unsigned long>(prctl(PR_GET_TIMERSLACK));
    return settings;
}

ThreadSettings ThreadSettings::of_main_thread() { return ThreadSettings(getpid()); }

void ThreadSettings::adopt() const {
    // On Linux each of these acts on the calling thread alone.
    sched_setaffinity(0, sizeof cpus_, cpus_.data());
    sched_setscheduler(0, policy_, &priority_);
    setpriority(PRIO_PROCESS, 0, nice_);
    prctl(PR_SET_TIMERSLACK, timer_slack_);
    std::fesetenv(floating_point_ ? &*floating_point_ : FE_DFL_ENV);
}

int ThreadSettings::cpu_count() const {
    return std::max(1, CPU_COUNT_S(sizeof cpus_, cpus_.data()));
}

int Thread::start(void *(*main)(void *), void *arg, std::size_t stack_size) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, effective_stack_size(stack_size));

    // The new thread inherits the mask, so there is no moment in which it could take a signal.
    const sigset_t blocked = asynchronous_signals();
    sigset_t previous;
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    pthread_t handle{};
    const int error = pthread_create(&handle, &attributes, main, arg);
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);

    pthread_attr_destroy(&attributes);
    if (error == 0) handle_ = handle;
    return error;
}

void Thread::join() {
    const NoCancel no_cancel;
    if (handle_) pthread_join(*handle_, nullptr);
    handle_.reset();
}

void Thread::detach() {
    if (handle_) pthread_detach(*handle_);
    handle_.reset();
}

void name_this_thread(std::string_view name) {
    std::array<char, 16> kept{};
    name.copy(kept.data(), kept.size() - 1);
    pthread_setname_np(pthread_self(), kept.data());
}

void StackGauge::mark_top() { top_ = stack_position(); }

// The size that was asked for says little, since the host's thread-local data is carved out of it.
bool StackGauge::is_half_used() {
    if (pthread_attr_t attributes;
        bottom_ == 0 && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *bottom = nullptr;
        std::size_t size = 0;
        pthread_attr_getstack(&attributes, &bottom, &size);
        pthread_attr_destroy(&attributes);
        bottom_ = reinterpret_cast<std::uintptr_t>(bottom);
    }
    // Asking needs memory. Without an answer, only the least that any thread has is safe.
    const std::size_t usable = bottom_ != 0 ? top_ - bottom_ : kLeastStack / 4;
    return top_ - stack_position() > usable / 2;
}

int on_fork(void (*prepare)(), void (*parent)(), void (*child)()) {
    return pthread_atfork(prepare, parent, child);
}

} // namespace thrmgr::sys
