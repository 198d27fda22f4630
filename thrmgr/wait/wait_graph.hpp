// Finds cycles among sleeping threads, across all pools, and fails one wait on each.
//
// A thread that is not asleep in the graph is live. One that is asleep is live if its wait could
// end, given the threads that are live. What is left is stuck, and leads to a cycle.
//
// A search takes time linear in the sleepers. It is made when a thread joins whose wait depends
// only on other sleepers. A cycle can also close with nobody joining, as when a pool shrinks, so
// the newest sleeper searches once a second. The others sleep without a time limit.
#pragma once

#include "job/thread_context.hpp"
#include "sys/futex_flags.hpp"

namespace thrmgr {

class Liveness;
class Sleeper;

// Notes that a sleeper is to be examined again when enough of a resource is in live hands.
struct Dependency {
    Sleeper *sleeper = nullptr;
    Resource *resource = nullptr; // null while it is in no resource's list
    Dependency *next = nullptr;
};

// A wait, as the graph sees it. Any thread may make the virtual calls, while the waiter sleeps.
class Sleeper {
public:
    // Which wait of a cycle fails: the highest.
    enum class Rank : std::uint8_t {
        cannot_report, // its call has no way to fail, and looks for another way out
        ordinary,
        gives_way,   // it asks for something that the others were not expecting
        has_way_out, // its call goes on in another way, so nothing fails
    };

    // Wakes the sleeper for the graph's own ends.
    static constexpr sys::FutexFlags::Flags kRecheck = 2;

    Sleeper(const Sleeper &) = delete;
    Sleeper &operator=(const Sleeper &) = delete;

    sys::Links<Sleeper> links;

protected:
    Sleeper(sys::FutexFlags &flags, Rank rank) : flags_(flags), rank_(rank) {}
    ~Sleeper() = default;

    // Could the wait end? A no must rest on a no from `liveness`. When in doubt the answer is yes,
    // since the question is asked again later.
    virtual bool can_end(Liveness &liveness) = 0;

    // Would failing this wait break the cycle that it is on?
    virtual bool can_give_way(Liveness & /*liveness*/) { return true; }

    const ThreadContext &thread_ = ThreadContext::self();
    sys::FutexFlags &flags_;

private:
    friend class Liveness;
    friend class WaitGraph;

    const Rank rank_;

    // Guarded by the graph's mutex.
    bool failed_ = false;
    sys::FutexFlags::Flags until_flags_ = 0;
    Nanos wakes_at_ = sys::kNever; // to see whether a search is due

    // These belong to one search.
    bool live_ = false;
    Resource *stuck_on_ = nullptr;
    int own_holds_ = 0; // of `stuck_on_`, which its wait leaves out
    std::array<Dependency, 6> dependencies_;
    Sleeper *next_live_ = nullptr;
    std::uint64_t visited_by_ = 0; // a walk along stuck sleepers
    Sleeper *waits_for_ = nullptr; // on that walk
};

// What a wait may ask about other threads.
class Liveness {
public:
    // Is at least one of the `total` holds that exist, which is not 0, in the hands of a live
    // thread?
    bool any_live(Resource &resource, int total) { return fewer_stuck(resource, total, 0); }
    // Are all in live hands, apart from the waiter's `own`?
    bool all_live(Resource &resource, int own = 0) { return fewer_stuck(resource, own + 1, own); }

private:
    friend class WaitGraph;

    enum class Mode : std::uint8_t {
        all_stuck, // every sleeper counts as stuck, which needs no search
        recording, // a no becomes a dependency of the sleeper
        reading,
    };
    Liveness(Sleeper &sleeper, Mode mode) : sleeper_(sleeper), mode_(mode) {}

    bool fewer_stuck(Resource &resource, int limit, int own);

    Sleeper &sleeper_;
    const Mode mode_;
};

class WaitGraph {
public:
    // Sleeps until one of the flags is raised or the time has come. True if the wait is to fail.
    static bool sleep(Sleeper &sleeper, sys::FutexFlags::Flags until_flags, Nanos until_time);

    static void reset_after_fork();

private:
    static void join(Sleeper &sleeper);
    static void leave(Sleeper &sleeper);
    static void search();
    static bool examine(Sleeper &sleeper);
    static void spread_liveness(Sleeper &first);
    static Sleeper &find_cycle(Sleeper &start);
    static Sleeper &choose_victim(Sleeper &on_cycle);
};

} // namespace thrmgr
