// The one place where a thread blocks on other work of the library.
//
// A wait that has no time limit, and whose thread others could be waiting for, joins a graph that
// spans all pools. If it lasts, it works out whether it could ever end. If not, one wait on the
// cycle fails with EDEADLK, which frees the rest.
#pragma once

#include "pool/frame.hpp"
#include "sys/deadline.hpp"
#include "sys/parking.hpp"

namespace thrmgr {

class WaitGraph;

class Wait {
public:
    // Which wait of a cycle gives way: the highest.
    enum class Rank : std::uint8_t {
        cannot_report, // its call has no way to fail, and looks for another way out
        ordinary,
        gives_way, // it asks for something that the others were not expecting
    };

    static constexpr int kPending = -1;

    // Returns poll's result, EAGAIN, ETIMEDOUT or EDEADLK. Whatever may end the wait calls
    // Parking::wake(key).
    int block(const void *key, sys::Deadline &deadline);

    Wait(const Wait &) = delete;
    Wait &operator=(const Wait &) = delete;

    sys::Links<Wait> links; // the graph's

protected:
    explicit Wait(Rank rank = Rank::ordinary) : rank_(rank) {}
    ~Wait() = default;

    // Returns the result, or arranges to be woken and returns kPending. It may lower `poll_again`
    // to be called by then in any case. It runs no job.
    virtual int poll(Nanos &poll_again) = 0;

    // Could the wait end, if the threads that the graph calls live go on? Any thread may call this,
    // while the waiter sleeps. When in doubt the answer is yes: the question is asked again later.
    virtual bool can_end(WaitGraph &graph) = 0;

    // Would the cycle be broken if this wait were told that it is on one? Called as can_end is.
    virtual bool can_give_way(WaitGraph & /*graph*/) { return true; }

    // For a wait that sleeps on something other than its key. Any thread may call rouse.
    virtual void sleep(sys::Parking &parking, Nanos until) { parking.sleep_until(until); }
    virtual void rouse() { sys::Parking::wake(key_); }

private:
    friend class WaitGraph;

    const Rank rank_;
    Caller &caller_ = Caller::self();
    const void *key_ = nullptr;

    // Guarded by the graph's mutex.
    bool doomed_ = false;
    Nanos proven_live_at_ = 0;
    std::uint64_t reached_in_ = 0; // the search that the fields below belong to
    bool live_ = false;
    bool needed_ = false;
    Wait *next_reached_ = nullptr;
};

// One search of the sleeping waits. A thread is live if it is not asleep in one, or its wait can
// end.
class WaitGraph {
public:
    bool is_live(const Caller *thread);

    // `matches` gives how many of something a thread holds, or is a bool for one. Are all threads
    // live that hold any? Is any of `total` in the hands of a live thread?
    template <typename Match>
    bool all_live(Match matches) {
        return count_stuck(matches) == 0;
    }
    template <typename Match>
    bool any_live(int total, Match matches) {
        int asleep = 0;
        for (const Wait &wait : sleepers()) asleep += matches(wait.caller_);
        return asleep < total || count_stuck(matches) < total;
    }

    static void reset_after_fork();

private:
    friend class Wait;

    explicit WaitGraph(Wait &root);

    // Joins the graph and, if `search_since` is set and nothing has shown the wait to be live since
    // that time, searches it.
    static void enter(Wait &wait, Nanos search_since);
    // Leaves it. True if the wait was chosen to fail.
    static bool leave(Wait &wait);
    static const sys::List<Wait> &sleepers();

    template <typename Match>
    int count_stuck(Match matches) {
        int stuck = 0;
        for (Wait &wait : sleepers()) {
            const int held = matches(wait.caller_);
            if (held != 0 && !depends_on(wait)) stuck += held;
        }
        return stuck;
    }

    // Notes that the wait under examination needs this one, and tells whether it is live.
    bool depends_on(Wait &wait);
    void reach(Wait &wait);
    void settle();
    [[nodiscard]] Wait &victim();

    Wait &root_;
    std::uint64_t search_;
    Wait *reached_ = nullptr; // newest first
};

} // namespace thrmgr
