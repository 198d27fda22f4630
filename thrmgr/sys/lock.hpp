// A spin lock for the few instructions of a queue operation, and a guard for any lock.
#pragma once

#include <cstddef>

#include "sys/primitives.hpp"

namespace thrmgr::sys {

constexpr std::size_t kCacheLine = 64;

// Data that different threads write lies this far apart, since processors fetch lines in pairs.
constexpr std::size_t kApart = 2 * kCacheLine;

inline void relax(int steps) {
    for (int step = 0; step < steps; ++step) relax();
}

// Costs one atomic exchange, where a mutex costs two. A contender spins, and then sleeps, so that a
// holder which was preempted, or has a lower priority, gets the CPU back. Unlocking has no fence
// and may miss a sleeper that has only just come, so each sleep is short. The unlocking store is
// the holder's last touch of the lock's memory.
class LOCKABLE SpinLock {
public:
    [[gnu::always_inline]] void lock() ACQUIRE() {
        if (!try_lock()) [[unlikely]]
            contend();
    }
    [[gnu::always_inline]] void unlock() RELEASE() {
        const bool wake = has_sleeper_.load(std::memory_order_relaxed);
        if (wake) [[unlikely]]
            return unlock_and_wake();
        release();
    }
    // Only the child of a fork, where a holder never lets go, can rely on the answer.
    [[nodiscard]] bool is_held() const { return held_.load(std::memory_order_relaxed) != 0; }

private:
    bool try_lock() { return held_.exchange(1, std::memory_order_acquire) == 0; }
    // Pairs with the exchange in try_lock.
    void release() { held_.store(0, std::memory_order_release); }
    void contend();
    void unlock_and_wake();

    Atomic<std::uint32_t> held_{0};
    Atomic<bool> has_sleeper_{false};
};

template <typename Lock>
class SCOPED_LOCKABLE Guard {
public:
    explicit Guard(Lock &lock) ACQUIRE(lock) : lock_(lock) { lock.lock(); }
    ~Guard() RELEASE() { lock_.unlock(); }
    Guard(const Guard &) = delete;
    Guard &operator=(const Guard &) = delete;

private:
    Lock &lock_;
};

// A count that is written under a lock and read without it.
class Counter {
public:
    // The release pairs with the acquire in read: a reader sees what was done before the count
    // rose.
    void add(std::uint64_t amount) {
        value_.store(value_.load(std::memory_order_relaxed) + amount, std::memory_order_release);
    }
    [[nodiscard]] std::uint64_t read() const { return value_.load(std::memory_order_acquire); }

private:
    Atomic<std::uint64_t> value_{0};
};

} // namespace thrmgr::sys
