// Flags that one thread at a time sleeps on, and that a signal handler may raise.
//
// The flags and the sleeper's mark share a word, so either the sleeper sees a flag or the raiser
// sees the mark. Setting the flag is the raiser's last touch of the memory: the kernel takes the
// address only as a key, so the sleeper may free the beacon as soon as it has seen the flag.
#pragma once

#include "sys/primitives.hpp"

namespace thrmgr::sys {

class Beacon {
public:
    using Flags = std::uint32_t; // any but the top bit

    // Async-signal-safe. The release pairs with the acquires below.
    void raise(Flags flags) {
        if ((word_.fetch_or(flags, std::memory_order_release) & kAsleep) != 0) wake(&word_);
    }

    [[nodiscard]] bool shows(Flags any) const {
        return (word_.load(std::memory_order_acquire) & any) != 0;
    }

    // True if any of them was raised.
    bool lower(Flags flags) {
        return shows(flags) && (word_.fetch_and(~flags, std::memory_order_acquire) & flags) != 0;
    }

    // Returns at once if any of the flags is raised. It may return for no reason.
    void sleep_until(Flags any, Nanos deadline);

private:
    static constexpr Flags kAsleep = 1U << 31U;

    static void wake(const void *word);

    Atomic<Flags> word_{0};
};

} // namespace thrmgr::sys
