// Everything through which threads meet or see time pass. The rest of the library uses only these
// names, so a model checker can put its own in their place.
#pragma once

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <ctime>
#include <limits>

#include "sys/annotations.hpp"

namespace thrmgr::sys {

template <typename T>
using Atomic = std::atomic<T>;

// A duration, or a time on the monotonic clock.
using Nanos = std::int64_t;
constexpr Nanos kMicrosecond = 1'000;
constexpr Nanos kMillisecond = 1'000'000;
constexpr Nanos kSecond = 1'000'000'000;
constexpr Nanos kNever = std::numeric_limits<Nanos>::max();

inline Nanos read_clock(clockid_t clock) {
    timespec time; // NOLINT(cppcoreguidelines-pro-type-member-init): filled at once, on a hot path
    clock_gettime(clock, &time);
    return time.tv_sec * kSecond + time.tv_nsec;
}

inline timespec to_timespec(Nanos time) { return {time / kSecond, time % kSecond}; }

inline Nanos now() { return read_clock(CLOCK_MONOTONIC); }

// Behind now(), usually by less than a timer tick, and several times cheaper.
inline Nanos coarse_now() { return read_clock(CLOCK_MONOTONIC_COARSE); }

// Keeps the cancellation points in its scope from acting.
class NoCancel {
public:
    NoCancel() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous_); }
    ~NoCancel() { pthread_setcancelstate(previous_, nullptr); }
    NoCancel(const NoCancel &) = delete;
    NoCancel &operator=(const NoCancel &) = delete;

private:
    int previous_ = 0;
};

// One step of a busy wait.
inline void relax() {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
}

inline void yield() { sched_yield(); }

inline unsigned current_cpu() { return static_cast<unsigned>(sched_getcpu()); }

class LOCKABLE Mutex {
public:
    void lock() ACQUIRE() { pthread_mutex_lock(&mutex_); }
    void unlock() RELEASE() { pthread_mutex_unlock(&mutex_); }
    // For the child of a fork, where a holder never lets go.
    [[nodiscard]] bool is_held() {
        return pthread_mutex_trylock(&mutex_) != 0 || pthread_mutex_unlock(&mutex_) != 0;
    }

private:
    friend class CondVar;
    pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
};

// For one waiter at a time: some glibc releases lose a signal when there are several.
class CondVar {
public:
    CondVar() = default;
    ~CondVar() { pthread_cond_destroy(&cond_); }
    CondVar(const CondVar &) = delete;
    CondVar &operator=(const CondVar &) = delete;

    // False once the deadline has passed. It may return true for no reason.
    bool wait_until(Mutex &mutex, Nanos deadline) REQUIRES(mutex) {
        const NoCancel no_cancel;
        if (deadline == kNever) return pthread_cond_wait(&cond_, &mutex.mutex_) == 0;
        const timespec time = to_timespec(deadline);
        return pthread_cond_clockwait(&cond_, &mutex.mutex_, CLOCK_MONOTONIC, &time) == 0;
    }
    void signal() { pthread_cond_signal(&cond_); }

private:
    pthread_cond_t cond_ = PTHREAD_COND_INITIALIZER;
};

// Sleeps if the word holds `expected`, until a wake or the deadline. It may return for no reason.
inline void futex_wait(const Atomic<std::uint32_t> &word, std::uint32_t expected, Nanos deadline) {
    const int callers_errno = errno;
    const timespec time = to_timespec(deadline);
    // This operation takes a time on the monotonic clock, where FUTEX_WAIT takes a duration.
    syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, expected,
            deadline == kNever ? nullptr : &time, nullptr, FUTEX_BITSET_MATCH_ANY);
    errno = callers_errno;
}

// The word may have been freed. A private wake does not fail, so errno is safe.
inline void futex_wake_one(const void *word) { syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1); }

// The calling thread's own T, which starts zeroed. The initial-exec model makes it one instruction
// away, and keeps glibc from allocating it, and aborting if it cannot, on first use after dlopen.
template <typename T>
T &per_thread() {
    [[gnu::tls_model("initial-exec")]] static constinit thread_local T value{};
    return value;
}

} // namespace thrmgr::sys
