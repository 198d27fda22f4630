#include "sys/spin.hpp"

#include <algorithm>
#include <array>

namespace thrmgr::sys {

namespace {

// A thread that needed a moment is done by then. Longer, and the CPU went for a whole time slice.
constexpr Nanos kLostSlice = 500 * kMicrosecond;
// Lost slices may take up one part in this many of the time.
constexpr int kTimePerLoss = 32;
// So much loss is allowed at once, since an idle machine has its hiccups too.
constexpr Nanos kForgiven = 8 * kMillisecond;
// A process that was stopped has lost any amount.
constexpr Nanos kLongestBan = 256 * kMillisecond;

constexpr int kMostSkips = 63;
// About as long as a yield that finds no other thread.
constexpr int kPausesPerStep = 8;

// For the whole process, since it is the machine that is busy. A lost update costs one more slice.
constinit Atomic<Nanos> banned_until{0};

// When a yield last began, or was found to be lost, on each CPU. A crowd that passes its CPU round
// in this way loses nothing, however long each member waits for its turn.
struct alignas(kCacheLine) LastYield {
    Atomic<Nanos> time{0};
};
constinit std::array<LastYield, 64> last_yields;

Atomic<Nanos> &last_yield_here() { return last_yields[current_cpu() % last_yields.size()].time; }

// On a busy machine a yield is as likely to go to a thread that keeps the CPU for milliseconds, so
// after some such losses yields are banned for a while. False during a ban.
bool try_yield(Nanos before) {
    if (before < banned_until.load(std::memory_order_relaxed)) return false;
    last_yield_here().store(before, std::memory_order_relaxed);
    yield();
    const Nanos after = now();
    Atomic<Nanos> &last = last_yield_here();
    const Nanos lost = after - std::max(before, last.load(std::memory_order_relaxed));
    if (lost < kLostSlice) return true;
    last.store(after, std::memory_order_relaxed);
    const Nanos from =
        std::max(banned_until.load(std::memory_order_relaxed), after - kForgiven * kTimePerLoss);
    banned_until.store(std::min(from + lost * kTimePerLoss, after + kLongestBan),
                       std::memory_order_relaxed);
    return true;
}

} // namespace

bool Spinner::yield_until(Nanos &end) {
    const Nanos time = now();
    if (end == 0) end = time + kSpinTime;
    if (time >= end) {
        skips_left_ = skips_ = std::min(2 * skips_ + 1, kMostSkips);
        return false;
    }
    if (!try_yield(time)) relax(kPausesPerStep);
    return true;
}

} // namespace thrmgr::sys
