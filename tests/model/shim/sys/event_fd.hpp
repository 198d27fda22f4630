// Takes the place of thrmgr/sys/event_fd.hpp. A run has one descriptor, and its event loop waits
// on `model::readable`.
#pragma once

#include "model/shim/system.hpp"

namespace thrmgr::sys {

class EventFd {
public:
    int open() {
        is_open_ = true;
        return 0;
    }
    void signal() const { set_readable(1); }
    void clear() const { set_readable(0); }
    [[nodiscard]] int fd() const { return is_open_ ? 3 : -1; }
    static void report_loss() {}
    void close() { is_open_ = false; }

private:
    void set_readable(int value) const {
        if (!is_open_) model::fail("a closed descriptor is used");
        model::readable.add(value - model::readable.value());
    }

    bool is_open_ = false;
};

} // namespace thrmgr::sys
