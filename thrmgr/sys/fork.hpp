// Noticing that this process is the child of a fork.
//
// The host's own fork handlers may call the library, and may run before or after ours. So ours hold
// no lock across the fork, and the child is repaired by whichever comes first: our handler, or a
// call of the library. Every call that reads shared state begins with catch_up_with_fork.
//
// The child sees each vanished thread's writes up to some point. So what a lock guards is whole if
// the lock is free, and otherwise has to be abandoned.
#pragma once

#include <cstdint>

#include "sys/primitives.hpp"

namespace thrmgr::sys {

// Has `repair` called once in each child, before any other work of the library. Every call gives
// the same function. Returns 0 or ENOMEM.
int repair_after_each_fork(void (*repair)());

namespace detail {
inline constinit Atomic<int> forks_under_way{0};
inline constinit std::uint32_t fork_generation = 0;
[[gnu::cold]] void repair_if_child();
} // namespace detail

// The acquire pairs with the release that ends a repair.
inline void catch_up_with_fork() {
    if (detail::forks_under_way.load(std::memory_order_acquire) != 0) [[unlikely]]
        detail::repair_if_child();
}

// Tells a handle whether it was made before a fork. Its locks may then be held by threads that are
// gone, so a stale handle takes none of them.
class ForkGeneration {
public:
    [[nodiscard]] bool is_stale() const {
        catch_up_with_fork();
        return generation_ != detail::fork_generation;
    }

private:
    std::uint32_t generation_ = detail::fork_generation;
};

} // namespace thrmgr::sys
