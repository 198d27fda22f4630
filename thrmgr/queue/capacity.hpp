// A bound, and the line of producers that wait for room within it. A pool has one for all its jobs
// and one for queued bulk jobs, and each strand has its own.
//
// Producers count slots out under the tail lock, and workers count them back under the head lock.
// A producer reads the workers' count only when its own copy says that there is no room.
//
// Newcomers may pass the line, since a running thread is far cheaper than a woken one. But once the
// first in line has waited for a while, the next free slot is reserved for it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "sys/lock.hpp"
#include "wait/waiter_list.hpp"

namespace thrmgr {

// The workers' half of a Capacity. It stands apart so that it can lie on their cache line.
class FreedSlots {
public:
    // Head lock. True, once, when the first in line is due to be woken.
    [[nodiscard]] bool add(std::uint32_t slots) {
        count_.store(read() + slots, std::memory_order_release);
        if (wake_after_ == 0) [[likely]]
            return false;
        wake_after_ -= std::min(wake_after_, slots);
        return wake_after_ == 0;
    }

    // No lock. It wraps, so only differences mean anything. The acquire pairs with the release in
    // add: a producer that gets a slot sees the writes of the job that held it.
    [[nodiscard]] std::uint32_t read() const { return count_.load(std::memory_order_acquire); }

    // Head lock. 0 for never.
    void wake_after(std::uint32_t slots) { wake_after_ = slots; }

private:
    sys::Atomic<std::uint32_t> count_{0};
    std::uint32_t wake_after_ = 0;
};

class Capacity {
public:
    Capacity(int limit, FreedSlots &freed) : freed_(freed), limit_(limit) {}

    [[nodiscard]] int limit() const { return limit_; }
    [[nodiscard]] FreedSlots &freed() const { return freed_; }

    // ---- Tail lock

    // At most the slots that the caller may take, and positive if there is any.
    [[nodiscard]] int room(bool is_first_in_line) {
        const int usable = limit_ - (is_reserved && !is_first_in_line ? 1 : 0);
        const int known = usable - static_cast<int>(taken_ - known_freed_);
        return known > 0 ? known : usable - used();
    }
    // It may pass the limit. Under both locks it is exact.
    [[nodiscard]] int used() {
        known_freed_ = freed_.read();
        return static_cast<int>(taken_ - known_freed_);
    }
    // A negative count gives back slots that were never used.
    void take(int slots) { taken_ += static_cast<std::uint32_t>(slots); }

    // Written under both locks, and so read under either.
    WaiterList line;
    bool is_reserved = false;

private:
    FreedSlots &freed_;
    const int limit_;
    std::uint32_t taken_ = 0;
    std::uint32_t known_freed_ = 0;
};

} // namespace thrmgr
