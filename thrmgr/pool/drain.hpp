// Waiting until a pool has nothing queued, running or being dropped.
#pragma once

#include "sys/deadline.hpp"
#include "workers/engine.hpp"

namespace thrmgr {

// Returns 0, EAGAIN, ETIMEDOUT or EDEADLK.
int drain(Engine &engine, sys::Deadline deadline);

// Has Engine::on_last_work called, once, as soon as the pool is drained.
void call_when_drained(Engine &engine);

// Keeps a drain waiting through a call that has work in hand which no queue shows.
class DrainHold {
public:
    explicit DrainHold(Engine &engine);
    ~DrainHold();
    DrainHold(const DrainHold &) = delete;
    DrainHold &operator=(const DrainHold &) = delete;

private:
    const sys::Ref<Engine> engine_;
};

} // namespace thrmgr
