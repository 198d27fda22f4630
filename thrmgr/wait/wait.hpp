// A call that blocks on work of the library. Every such call is one of these.
//
// A wait that has no time limit, and whose thread others could be waiting for, joins the wait graph
// if it lasts. So it ends, or fails with EDEADLK.
#pragma once

#include "job/result.hpp"
#include "sys/deadline.hpp"
#include "wait/wait_graph.hpp"
#include "wait/waiter_list.hpp"

namespace thrmgr {

class Wait : public Sleeper {
public:
    // Flags of the caller's own that also end a sleep. They are none of those used here.
    struct Interruption {
        sys::FutexFlags *flags;
        sys::FutexFlags::Flags any;
    };

    // Returns poll's result, EAGAIN, ETIMEDOUT or EDEADLK.
    int block(sys::Deadline &deadline);

protected:
    explicit Wait(Rank rank = Rank::ordinary, Interruption interruption = {})
        : Sleeper(interruption.flags != nullptr ? *interruption.flags : own_flags_, rank),
          interrupting_(interruption.any) {}
    ~Wait() = default;

    // Returns the result, or kPending once a Waiter with `flags_` is in the list that will be
    // woken. It may lower `poll_again` to be called by then in any case. It runs no job.
    virtual int poll(Nanos &poll_again) = 0;

    [[nodiscard]] bool can_be_interrupted() const { return interrupting_ != 0; }
    [[nodiscard]] bool is_interrupted() const { return flags_.shows(interrupting_); }

private:
    sys::FutexFlags own_flags_;
    const sys::FutexFlags::Flags interrupting_;
};

} // namespace thrmgr
