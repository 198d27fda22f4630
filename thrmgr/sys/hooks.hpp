// The host's hooks, and the log that goes through them. Call these with no lock held.
#pragma once

#include <thrmgr/hooks.h>

#include "sys/fork.hpp"
#include "sys/primitives.hpp"

namespace thrmgr::sys {

// The hooks as they are now. While this lives, set_hooks does not return.
class HookCall {
public:
    HookCall();
    ~HookCall();
    HookCall(const HookCall &) = delete;
    HookCall &operator=(const HookCall &) = delete;

    const thrmgr_hooks_t *operator->() const { return &hooks_; }

private:
    NoCancel no_cancel_;
    thrmgr_hooks_t hooks_{};
    unsigned slot_ = 0;
    ForkGeneration generation_;
};

// Returns 0, or EDEADLK from inside a hook.
int set_hooks(const thrmgr_hooks_t &hooks);

bool host_should_exit();

// Control characters in the message are escaped, and errno is kept.
[[gnu::cold, gnu::format(printf, 2, 3)]] void log(int level, const char *format, ...);

void repair_hooks_after_fork();

} // namespace thrmgr::sys
