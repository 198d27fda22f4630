#include "wait/wait_graph.hpp"

#include <algorithm>
#include <memory>
#include <utility>

namespace thrmgr {

namespace {

constexpr Nanos kSearchPeriod = sys::kSecond;
// Searches take at most one part in this many of the time.
constexpr int kTimePerSearch = 10;

// The mutex guards the rest, and is taken before any lock of a pool or a group. A sleeper cannot
// leave without it, so its stack stands still for a search.
constinit sys::Mutex mutex;
constinit sys::List<Sleeper> sleepers; // oldest first
constinit Nanos search_due = sys::kNever;
constinit Nanos search_allowed = 0;
constinit std::uint64_t walks = 0;

} // namespace

bool Liveness::fewer_stuck(Resource &resource, int limit, int own) {
    if (resource.asleep < limit) return true;
    if (mode_ == Mode::all_stuck) return false;
    if (resource.stuck < limit) return true;
    if (mode_ == Mode::reading) return false;

    auto &dependencies = sleeper_.dependencies_;
    if (std::ranges::count(dependencies, &resource, &Dependency::resource) == 0) {
        const auto unused = std::ranges::find(dependencies, nullptr, &Dependency::resource);
        if (unused == dependencies.end()) return true;
        *unused = {&sleeper_, &resource, std::exchange(resource.dependents, &*unused)};
    }
    resource.threshold = std::max(resource.threshold, limit);
    sleeper_.stuck_on_ = &resource;
    sleeper_.own_holds_ = own;
    return false;
}

bool WaitGraph::sleep(Sleeper &sleeper, sys::FutexFlags::Flags until_flags, Nanos until_time) {
    for (bool joined = false;; joined = true) {
        Nanos wake_at = until_time;
        {
            const Guard guard(mutex);
            sleeper.until_flags_ = until_flags;
            if (!joined) join(sleeper);
            sleeper.flags_.lower(Sleeper::kRecheck);
            const Nanos now = sys::now();
            const bool is_over = sleeper.flags_.shows(until_flags) || now >= until_time;
            const bool is_newest = sleepers.back() == &sleeper;
            if (is_newest && !is_over && now >= search_due) search();
            if (is_over || sleeper.failed_) {
                leave(sleeper);
                return std::exchange(sleeper.failed_, false);
            }
            sleeper.wakes_at_ = is_newest ? search_due : sys::kNever;
            wake_at = std::min(wake_at, sleeper.wakes_at_);
        }
        sleeper.flags_.sleep_until(until_flags | Sleeper::kRecheck, wake_at);
    }
}

// A wait that could end with no help from any sleeper closes no cycle.
void WaitGraph::join(Sleeper &sleeper) {
    if (sleepers.empty()) search_due = sys::now() + kSearchPeriod;
    sleepers.push_back(sleeper);
    sleeper.thread_.for_each_hold([](Resource &held) { ++held.asleep; });
    Liveness liveness(sleeper, Liveness::Mode::all_stuck);
    if (!sleeper.can_end(liveness)) search_due = std::min(search_due, search_allowed);
}

void WaitGraph::leave(Sleeper &sleeper) {
    sleepers.remove(sleeper);
    sleeper.thread_.for_each_hold([](Resource &held) { --held.asleep; });
    Sleeper *newest = sleepers.back();
    if (newest != nullptr && newest->wakes_at_ > search_due)
        newest->flags_.raise(Sleeper::kRecheck);
}

void WaitGraph::search() {
    const Nanos began = sys::now();
    for (Sleeper &sleeper : sleepers) {
        sleeper.live_ = false;
        sleeper.dependencies_ = {};
        sleeper.thread_.for_each_hold(
            [](Resource &held) { held = {.asleep = held.asleep, .stuck = held.asleep}; });
    }
    for (Sleeper &sleeper : sleepers) {
        if (examine(sleeper)) spread_liveness(sleeper);
    }
    for (Sleeper *sleeper = sleepers.back(); sleeper != nullptr;
         sleeper = sleeper->links.previous) {
        while (!sleeper->live_) {
            Sleeper &victim = choose_victim(find_cycle(*sleeper));
            victim.failed_ = victim.live_ = true;
            victim.flags_.raise(Sleeper::kRecheck);
            spread_liveness(victim);
        }
    }
    const Nanos ended = sys::now();
    search_allowed = ended + std::min((ended - began) * kTimePerSearch, kSearchPeriod);
    search_due = ended + kSearchPeriod;
}

// True if it has only now been shown to be live.
bool WaitGraph::examine(Sleeper &sleeper) {
    if (sleeper.live_) return false;
    sleeper.stuck_on_ = nullptr;
    Liveness liveness(sleeper, Liveness::Mode::recording);
    const bool is_waking = sleeper.failed_ || sleeper.flags_.shows(sleeper.until_flags_);
    sleeper.live_ = is_waking || sleeper.can_end(liveness) || sleeper.stuck_on_ == nullptr;
    return sleeper.live_;
}

// A list in place of recursion, since a chain of waits may be as long as there are threads.
void WaitGraph::spread_liveness(Sleeper &first) {
    first.next_live_ = nullptr;
    for (Sleeper *newly_live = &first; newly_live != nullptr;) {
        const Sleeper &sleeper = *std::exchange(newly_live, newly_live->next_live_);
        sleeper.thread_.for_each_hold([&newly_live](Resource &held) {
            if (--held.stuck >= held.threshold) return;
            held.threshold = 0;
            for (Dependency *next = std::exchange(held.dependents, nullptr); next != nullptr;) {
                Dependency &dependency = *std::exchange(next, next->next);
                dependency.resource = nullptr;
                Sleeper &dependent = *dependency.sleeper;
                if (examine(dependent))
                    dependent.next_live_ = std::exchange(newly_live, &dependent);
            }
        });
    }
}

// Each stuck sleeper waits for another that is stuck, or for itself, so following them comes round.
Sleeper &WaitGraph::find_cycle(Sleeper &start) {
    const std::uint64_t walk = ++walks;
    Sleeper *sleeper = &start;
    for (; std::exchange(sleeper->visited_by_, walk) != walk; sleeper = sleeper->waits_for_) {
        sleeper->waits_for_ = sleeper;
        for (Sleeper &holder : sleepers) {
            const bool is_left_out = &holder == sleeper && sleeper->own_holds_ != 0;
            if (holder.live_ || is_left_out || holder.thread_.holds(*sleeper->stuck_on_) == 0)
                continue;
            sleeper->waits_for_ = &holder;
            break;
        }
    }
    return *sleeper;
}

// If none can give way, one is told all the same, so that it can report the deadlock.
Sleeper &WaitGraph::choose_victim(Sleeper &on_cycle) {
    Sleeper *chosen = nullptr;
    Sleeper *each = &on_cycle;
    do {
        Liveness liveness(*each, Liveness::Mode::reading);
        if ((chosen == nullptr || each->rank_ > chosen->rank_) && each->can_give_way(liveness))
            chosen = each;
        each = each->waits_for_;
    } while (each != &on_cycle);
    return chosen != nullptr ? *chosen : on_cycle;
}

void WaitGraph::reset_after_fork() {
    std::construct_at(&mutex);
    sleepers = {};
}

} // namespace thrmgr
