#include "wait/wait.hpp"

#include <algorithm>
#include <optional>

#include "wait/stall.hpp"

namespace thrmgr {

namespace {
// Most waits end sooner than this, and never touch the graph, which all pools share.
constexpr Nanos kTimeBeforeGraph = sys::kMillisecond;
} // namespace

int Wait::block(sys::Deadline &deadline) {
    if (deadline.forbids_waiting()) {
        Nanos unused = sys::kNever;
        const int result = poll(unused);
        return result == kPending ? EAGAIN : result;
    }

    std::optional<Stall> stall;
    if (deadline.is_forever() && thread_.employer != nullptr) stall.emplace();
    const bool may_be_awaited =
        thread_.employer != nullptr || thread_.scope != nullptr || thread_.exclusives != nullptr;
    const Nanos joins_graph_at =
        deadline.is_forever() && may_be_awaited ? sys::now() + kTimeBeforeGraph : sys::kNever;
    const sys::FutexFlags::Flags until_flags = sys::FutexFlags::kWake | interrupting_;

    // The thread is in the graph only while it sleeps, so a wait that has ended is never in it.
    for (bool is_on_cycle = false;;) {
        flags_.lower();
        Nanos wake_at = deadline.time();
        const int result = poll(wake_at);
        if (result != kPending) return result;
        if (is_on_cycle) return EDEADLK;
        const Nanos now = sys::now();
        if (now >= deadline.time()) return ETIMEDOUT;
        if (now >= joins_graph_at) {
            is_on_cycle = WaitGraph::sleep(*this, until_flags, wake_at);
        } else {
            flags_.sleep_until(until_flags, std::min(wake_at, joins_graph_at));
        }
    }
}

} // namespace thrmgr
