// Exclusive mode. It closes the queue's gate and waits for the running work to end, so the plain
// path pays one load for it. Running jobs still run the jobs they wait for, past the gate.
#pragma once

#include "pool/frame.hpp"
#include "sys/deadline.hpp"

namespace thrmgr {

class Exclusive {
public:
    explicit Exclusive(Pool &pool) : pool_(pool) {}

    int begin(sys::Deadline deadline);
    int end();

    // Ends what a returning job still holds, on whichever pools.
    static void end_all_begun_in(const Frame &frame);

private:
    void let_go();

    Pool &pool_;
    // The holder's own.
    const Frame *begun_in_ = nullptr;
    Exclusive *next_held_ = nullptr;
};

} // namespace thrmgr
