// Clean-up that also runs when a job ends its thread with pthread_exit.
#pragma once

namespace thrmgr::sys {

template <typename Action>
class ScopeExit {
public:
    explicit ScopeExit(Action action) : action_(action) {}
    ~ScopeExit() { action_(); }
    ScopeExit(const ScopeExit &) = delete;
    ScopeExit &operator=(const ScopeExit &) = delete;

private:
    Action action_;
};

} // namespace thrmgr::sys
