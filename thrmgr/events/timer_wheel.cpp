#include "events/timer_wheel.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace thrmgr {

namespace {

// A slot may hold a million alarms, and those who set timers must not wait for them all.
constexpr int kSpillsPerStep = 64;

} // namespace

void TimerWheel::set(Alarm &alarm, sys::Nanos time) {
    // `base_` has passed, so this makes nothing late.
    time = std::max(time, base_);
    const auto difference = static_cast<std::uint64_t>(time ^ base_);
    const int level = static_cast<int>(std::bit_width(difference | 1U) - 1) / kDigitBits;
    const int digit = static_cast<int>(time >> (level * kDigitBits)) & (kSlotsPerLevel - 1);
    const int index = level * kSlotsPerLevel + digit;
    Slot &slot = slots_[index];
    alarm.time_ = time;
    slot.earliest = slot.alarms.empty() ? time : std::min(slot.earliest, time);
    // Staying in its slot spares the cache lines of its neighbours.
    if (index == alarm.slot_) return;
    remove(alarm);
    alarm.slot_ = index;
    slot.alarms.push_back(alarm);
    occupied_[level] |= std::uint64_t{1} << digit;
}

void TimerWheel::remove(Alarm &alarm) {
    if (!alarm.is_set()) return;
    const int index = std::exchange(alarm.slot_, kNoSlot);
    slots_[index].alarms.remove(alarm);
    if (!slots_[index].alarms.empty()) return;
    occupied_[index / kSlotsPerLevel] &= ~(std::uint64_t{1} << (index % kSlotsPerLevel));
    if (index == spilling_) spilling_ = 0;
}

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

TimerWheel::Alarm *TimerWheel::advance() {
    const int index = first_slot();
    Slot &slot = slots_[index];
    base_ = slot.earliest;
    if (index < kSlotsPerLevel) {
        Alarm *alarm = slot.alarms.front();
        remove(*alarm);
        return alarm;
    }
    spilling_ = index;
    for (int moved = 0; moved < kSpillsPerStep && !slot.alarms.empty(); ++moved) {
        Alarm &alarm = *slot.alarms.front();
        set(alarm, alarm.time_);
    }
    return nullptr;
}

} // namespace thrmgr
