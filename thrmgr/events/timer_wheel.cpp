#include "events/timer_wheel.hpp"

#include <bit>

namespace thrmgr {

namespace {

// A slot may hold a million entries, and those who set timers must not wait for them all.
constexpr int kSpillsPerStep = 64;

} // namespace

int TimerWheel::first_slot() const {
    if (spilling_ != 0) return spilling_;
    for (int level = 0; level < kLevels; ++level) {
        if (occupied_[level] != 0) {
            return level * kSlotsPerLevel + std::countr_zero(occupied_[level]);
        }
    }
    return kNoSlot;
}

sys::Nanos TimerWheel::earliest() const {
    const int index = first_slot();
    return index != kNoSlot ? slots_[index].earliest : sys::kNever;
}

TimerWheel::Entry *TimerWheel::advance() {
    const int index = first_slot();
    Slot &slot = slots_[index];
    base_ = slot.earliest;
    if (index < kSlotsPerLevel) {
        Entry *entry = slot.entries.front();
        remove(*entry);
        return entry;
    }
    spilling_ = index;
    for (int moved = 0; moved < kSpillsPerStep && !slot.entries.empty(); ++moved) {
        Entry &entry = *slot.entries.front();
        set(entry, entry.time_);
    }
    return nullptr;
}

} // namespace thrmgr
