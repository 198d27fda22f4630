#include "pool/wait.hpp"

#include <algorithm>
#include <memory>
#include <optional>

#include "pool/pool.hpp"
#include "sys/parking.hpp"

namespace thrmgr {

namespace {

// Most waits end sooner than this, and never touch the graph's mutex.
constexpr Nanos kFirstSearch = sys::kMillisecond;
// A cycle can also close with nobody blocking, as when a pool shrinks, so searches repeat. The gaps
// double up to this.
constexpr Nanos kLongestGap = sys::kSecond;

// Taken before any lock of a pool or a group.
constinit sys::Mutex graph_mutex;
constinit sys::List<Wait> sleeping; // guarded by graph_mutex, which can_end is called under
constinit std::uint64_t searches = 0;

} // namespace

int Wait::block(const void *key, sys::Deadline &deadline) {
    key_ = key;
    Nanos unused = sys::kNever;
    if (deadline.forbids_waiting()) {
        const int result = poll(unused);
        return result == kPending ? EAGAIN : result;
    }

    const bool tracked =
        deadline.is_forever() &&
        (caller_.worker != nullptr || caller_.frame != nullptr || caller_.exclusives != nullptr);
    std::optional<Admission::Stall> stall;
    if (tracked && caller_.worker != nullptr)
        stall.emplace(*caller_.worker, Admission::Stall::blocked);

    sys::Parking parking(key);
    Nanos gap = kFirstSearch;
    Nanos next_search = tracked ? sys::now() + gap : sys::kNever;
    for (bool doomed = false;;) {
        Nanos wake_at = deadline.time();
        const int result = poll(wake_at);
        if (result != kPending) return result;
        if (doomed) return EDEADLK;
        const Nanos now = sys::now();
        if (now >= deadline.time()) return ETIMEDOUT;

        Nanos search_since = 0;
        if (now >= next_search) {
            search_since = now - gap;
            gap = std::min(2 * gap, kLongestGap);
            next_search = now + gap;
        }
        // The wait is in the graph only while it sleeps, so one that has just ended is never in it.
        const bool in_graph = gap != kFirstSearch;
        if (in_graph) WaitGraph::enter(*this, search_since);
        sleep(parking, std::min(wake_at, next_search));
        if (in_graph) doomed = WaitGraph::leave(*this);
    }
}

void WaitGraph::enter(Wait &wait, Nanos search_since) {
    const Guard guard(graph_mutex);
    sleeping.push_back(wait);
    if (search_since == 0 || wait.proven_live_at_ > search_since) return;

    WaitGraph graph(wait);
    graph.settle();
    if (wait.live_) return;
    Wait &victim = graph.victim();
    victim.doomed_ = true;
    victim.rouse();
}

bool WaitGraph::leave(Wait &wait) {
    const Guard guard(graph_mutex);
    sleeping.remove(wait);
    return std::exchange(wait.doomed_, false);
}

const sys::List<Wait> &WaitGraph::sleepers() { return sleeping; }

void WaitGraph::reset_after_fork() {
    std::construct_at(&graph_mutex);
    sleeping = {};
}

WaitGraph::WaitGraph(Wait &root) : root_(root), search_(++searches) { reach(root); }

void WaitGraph::reach(Wait &wait) {
    if (wait.reached_in_ == search_) return;
    wait.reached_in_ = search_;
    wait.live_ = wait.doomed_;
    wait.needed_ = false;
    wait.next_reached_ = std::exchange(reached_, &wait);
}

bool WaitGraph::is_live(const Caller *thread) {
    // The thread may have exited, so it is looked for rather than read.
    for (Wait &wait : sleeping) {
        if (&wait.caller_ == thread) return depends_on(wait);
    }
    return true;
}

bool WaitGraph::depends_on(Wait &wait) {
    reach(wait);
    wait.needed_ = true;
    return wait.live_;
}

// Every wait starts as stuck, and is marked live once those marked so far let it end. What is left
// when nothing changes waits on a cycle. There is no recursion, since a chain may be as long as
// there are threads: each round first follows the newly reached waits, then goes back over all,
// newest first, which is the order in which a chain comes free.
void WaitGraph::settle() {
    const Nanos now = sys::now();
    bool changed = true;
    const auto examine = [&](Wait *from, const Wait *to) {
        for (Wait *wait = from; wait != to; wait = wait->next_reached_) {
            if (wait->live_ || !wait->can_end(*this)) continue;
            wait->live_ = changed = true;
            wait->proven_live_at_ = now;
        }
    };
    for (Wait *examined = nullptr; !root_.live_ && (changed || examined != reached_);) {
        while (examined != reached_) {
            const Wait *older = std::exchange(examined, reached_);
            examine(examined, older);
        }
        changed = false;
        examine(reached_, nullptr);
    }
}

// Failing a wait that nobody needs would free nobody. Among equals the searcher gives way.
Wait &WaitGraph::victim() {
    Wait *chosen = nullptr;
    for (Wait *wait = reached_; wait != nullptr; wait = wait->next_reached_) {
        if (wait->live_ || !wait->can_give_way(*this) || !wait->needed_) continue;
        if (chosen == nullptr || wait->rank_ > chosen->rank_ ||
            (wait == &root_ && wait->rank_ == chosen->rank_)) {
            chosen = wait;
        }
    }
    return chosen != nullptr ? *chosen : root_;
}

} // namespace thrmgr
