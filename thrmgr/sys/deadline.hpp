// A caller's timeout_ms. The clock is read only once a call has to wait.
#pragma once

#include "sys/primitives.hpp"

namespace thrmgr::sys {

class Deadline {
public:
    explicit Deadline(int timeout_ms) : timeout_ms_(timeout_ms) {}
    static Deadline forever() { return Deadline(-1); }

    [[nodiscard]] bool forbids_waiting() const { return timeout_ms_ == 0; }
    [[nodiscard]] bool is_forever() const { return timeout_ms_ < 0; }

    // The time limit starts at the first call.
    Nanos time() {
        if (time_ == 0) time_ = is_forever() ? kNever : now() + timeout_ms_ * kMillisecond;
        return time_;
    }

private:
    int timeout_ms_;
    Nanos time_ = 0;
};

} // namespace thrmgr::sys
