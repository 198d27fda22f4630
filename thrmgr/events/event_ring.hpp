// The two ends of a strand's ring of events. Each has a lock and a cache line to itself, and its
// own copy of what it needs of the other, so a producer and the runner rarely meet.
#pragma once

#include <thrmgr/base.h>

#include "sys/primitives.hpp"

namespace thrmgr {

struct Event {
    thrmgr_fn run;
    void *arg;
    thrmgr_fn drop;
    const char *name;
};

// Positions count events and wrap, so only their differences mean anything.
class RingEnd {
public:
    explicit RingEnd(Event *slot) : slots_(slot) {}

    // The acquire pairs with the release in advance: the other end is done with the slots behind
    // it.
    [[nodiscard]] std::uint32_t position() const {
        return position_.load(std::memory_order_acquire);
    }
    void advance() { move_to(position() + 1); }
    void move_to(std::uint32_t position) { position_.store(position, std::memory_order_release); }

    // Where the other end was at the last look. It is never ahead of the truth.
    [[nodiscard]] std::uint32_t seen() const { return seen_; }
    void look_at(const RingEnd &other) { seen_ = other.position(); }

    [[nodiscard]] Event &slot(std::uint32_t position) const { return slots_[position & mask_]; }
    [[nodiscard]] Event *slots() const { return slots_; }
    [[nodiscard]] std::uint32_t capacity() const { return mask_ + 1; }

    // The capacity is a power of two.
    void use(Event *slots, std::uint32_t capacity) {
        slots_ = slots;
        mask_ = capacity - 1;
    }

private:
    Event *slots_;
    std::uint32_t mask_ = 0;
    sys::Atomic<std::uint32_t> position_{0};
    std::uint32_t seen_ = 0;
};

} // namespace thrmgr
