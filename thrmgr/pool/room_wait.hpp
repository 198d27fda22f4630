// A producer's wait in the lines of the bounds that hold it up.
//
// A bulk job is within two bounds. Its producer joins the second line only once it is first in the
// narrower one and has room there, so it never holds up single jobs that could get in.
#pragma once

#include "wait/wait.hpp"
#include "workers/engine.hpp"

namespace thrmgr {

class RoomWait final : public Wait {
public:
    // A waiter that `can_help` is a worker of the pool. Its wait ends with kMayHelp when it should
    // run its own job or, for a strand, the oldest event.
    RoomWait(Engine &engine, Submission &submission, bool can_help);
    ~RoomWait();
    RoomWait(const RoomWait &) = delete;
    RoomWait &operator=(const RoomWait &) = delete;

    // Can the calling worker count on another thread to make room for its job?
    static bool others_can_make_room(Engine &engine, const Bounds &bounds, bool is_behind_others);

private:
    struct Place {
        Capacity *bound;
        Waiter waiter;
        bool is_in_line = false;
        Nanos reserves_at = 0; // set once it is first

        [[nodiscard]] bool is_first() const { return is_in_line && bound->line.front() == &waiter; }
    };

    int poll(Nanos &poll_again) override;
    bool can_end(Liveness &liveness) override;

    int look(Nanos &poll_again);
    bool has_room_in(Place &place, Nanos now, Nanos &poll_again);
    void leave(Place &place, Wakeups &wakeups);

    Engine &engine_;
    Queues &queues_;
    Submission &submission_;
    const Bounds bounds_;
    const bool can_help_;
    bool is_behind_others_ = false;
    std::array<Place, 2> places_;
};

} // namespace thrmgr
