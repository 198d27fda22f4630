// Threads that wait for something, in order of arrival.
//
// The lock that guards the condition also guards the list. A waiter joins and tests the condition
// under that lock; whoever changes the condition wakes the list under it. So either the test sees
// the change, or the wake finds the waiter, whose flag remembers it.
#pragma once

#include <array>
#include <cstddef>

#include "sys/futex_flags.hpp"
#include "sys/list.hpp"

namespace thrmgr {

// A thread's place in one list.
struct Waiter {
    explicit Waiter(sys::FutexFlags &own_flags) : flags(own_flags) {}

    sys::FutexFlags &flags;
    sys::Links<Waiter> links;
    const void *subject = nullptr; // what it waits for, if the list serves several things
    bool can_help = false;         // it may run work itself, so that is worth waking it for
};

// Puts off the system calls of wake-ups until its own end. Declared before a lock's guard, it keeps
// the woken threads from finding that lock held.
class Wakeups {
public:
    Wakeups() = default; // NOLINT(cppcoreguidelines-pro-type-member-init): `count_` keys are set
    ~Wakeups() {
        if (count_ != 0) [[unlikely]]
            flush();
    }
    Wakeups(const Wakeups &) = delete;
    Wakeups &operator=(const Wakeups &) = delete;

    void add(sys::FutexFlags &flags, sys::FutexFlags::Flags which = sys::FutexFlags::kWake) {
        const void *key = flags.set(which);
        if (key == nullptr) return;
        if (count_ == keys_.size()) flush();
        keys_[count_++] = key;
    }

    void flush() {
        for (std::size_t index = 0; index < count_; ++index) sys::futex_wake_one(keys_[index]);
        count_ = 0;
    }

private:
    std::size_t count_ = 0;
    std::array<const void *, 8> keys_;
};

class WaiterList : public sys::List<Waiter> {
public:
    void wake_first(Wakeups &wakeups) const {
        if (!empty()) wakeups.add(front()->flags);
    }

    void wake_first_helper(Wakeups &wakeups) const {
        for (const Waiter &waiter : *this) {
            if (waiter.can_help) return wakeups.add(waiter.flags);
        }
    }

    void wake_helpers(Wakeups &wakeups, const void *subject = nullptr) const {
        for (const Waiter &waiter : *this) {
            if (waiter.can_help && waiter.subject == subject) wakeups.add(waiter.flags);
        }
    }

    void wake_all(Wakeups &wakeups, const void *subject = nullptr) const {
        for (const Waiter &waiter : *this) {
            if (waiter.subject == subject) wakeups.add(waiter.flags);
        }
    }
};

} // namespace thrmgr
