// Entries in order of time. Adding and removing one take constant time and no memory.
//
// A time is a number of 6-bit digits. An entry lies at the level of the highest digit in which it
// differs from `base_`, in the slot for its own digit there, and no entry is before `base_`. So the
// slots are in order of time, and one of level 0 holds a single instant. When the first slot comes
// due, `base_` moves into it, which spills its entries to lower levels and disturbs no other slot.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "sys/list.hpp"
#include "sys/primitives.hpp"

namespace thrmgr {

class TimerWheel {
public:
    class Entry {
    public:
        [[nodiscard]] bool is_set() const { return slot_ != kNoSlot; }

    private:
        friend class TimerWheel;
        sys::Links<Entry> links_;
        sys::Nanos time_ = 0;
        int slot_ = kNoSlot;
    };

    void set(Entry &entry, sys::Nanos time);
    // Does nothing if it is not set.
    void remove(Entry &entry);

    // No entry is before this time. One that was removed may leave it too early.
    [[nodiscard]] sys::Nanos earliest() const;

    // Requires earliest() to have passed. Removes the first entry, which is then due, or does a
    // bounded part of the sorting and returns null.
    Entry *advance();

private:
    static constexpr int kDigitBits = 6;
    static constexpr int kSlotsPerLevel = 1 << kDigitBits;
    static constexpr int kLevels = 11;
    static constexpr int kNoSlot = -1;

    struct Slot {
        sys::List<Entry, &Entry::links_> entries;
        sys::Nanos earliest = 0; // the least time added since it was last empty
    };

    [[nodiscard]] int first_slot() const;

    sys::Nanos base_ = 0;
    int spilling_ = 0; // the slot that `base_` has moved into, until it is empty; 0 for none
    std::array<std::uint64_t, kLevels> occupied_{};
    std::array<Slot, kLevels * kSlotsPerLevel> slots_{};
};

inline void TimerWheel::set(Entry &entry, sys::Nanos time) {
    remove(entry);
    // `base_` has passed, so this makes nothing late.
    time = std::max(time, base_);
    const auto difference = static_cast<std::uint64_t>(time ^ base_);
    const int level = static_cast<int>(std::bit_width(difference | 1U) - 1) / kDigitBits;
    const int digit = static_cast<int>(time >> (level * kDigitBits)) & (kSlotsPerLevel - 1);
    const int index = level * kSlotsPerLevel + digit;
    Slot &slot = slots_[index];
    entry.time_ = time;
    slot.earliest = slot.entries.empty() ? time : std::min(slot.earliest, time);
    entry.slot_ = index;
    slot.entries.push_back(entry);
    occupied_[level] |= std::uint64_t{1} << digit;
}

inline void TimerWheel::remove(Entry &entry) {
    if (!entry.is_set()) return;
    const int index = std::exchange(entry.slot_, kNoSlot);
    slots_[index].entries.remove(entry);
    if (!slots_[index].entries.empty()) return;
    occupied_[index / kSlotsPerLevel] &= ~(std::uint64_t{1} << (index % kSlotsPerLevel));
    if (index == spilling_) spilling_ = 0;
}

} // namespace thrmgr
