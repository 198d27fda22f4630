// Flags that one thread at a time sleeps on, and that any thread or signal handler may raise.
//
// The flags and the sleeper's mark share a word, so either the sleeper sees a flag or the raiser
// sees the mark. Setting the flag is the raiser's last touch of the memory: the kernel takes the
// address only as a key, so the sleeper may free the object as soon as it has seen the flag.
#pragma once

#include "sys/primitives.hpp"

namespace thrmgr::sys {

class FutexFlags {
public:
    using Flags = std::uint32_t; // any but the top bit

    // For an object that has only one thing to say.
    static constexpr Flags kWake = 1;

    // Async-signal-safe.
    void raise(Flags flags = kWake) {
        if (const void *key = set(flags)) futex_wake_one(key);
    }

    // The first half of raise, for a caller that holds a lock which the sleeper will want. Returns
    // the key to give futex_wake_one afterwards, or null. The release pairs with the acquires
    // below.
    [[nodiscard]] const void *set(Flags flags) {
        const void *key = &word_;
        const Flags before = word_.fetch_or(flags, std::memory_order_release);
        return (before & kAsleep) != 0 && (before & flags) != flags ? key : nullptr;
    }

    [[nodiscard]] bool shows(Flags any) const {
        return (word_.load(std::memory_order_acquire) & any) != 0;
    }

    // True if any of them was raised.
    bool lower(Flags flags = kWake) {
        return shows(flags) && (word_.fetch_and(~flags, std::memory_order_acquire) & flags) != 0;
    }

    // Returns at once if any of the flags is raised. It may return for no reason.
    void sleep_until(Flags any, Nanos deadline) {
        const Flags seen = word_.fetch_or(kAsleep, std::memory_order_relaxed) | kAsleep;
        if ((seen & any) == 0) futex_wait(word_, seen, deadline);
        word_.fetch_and(~kAsleep, std::memory_order_relaxed);
    }

    // Sleeps until kWake or the deadline, and lowers the flag. The caller then tests its condition.
    void park_until(Nanos deadline) {
        sleep_until(kWake, deadline);
        lower();
    }

private:
    static constexpr Flags kAsleep = 1U << 31U;

    Atomic<Flags> word_{0};
};

} // namespace thrmgr::sys
