// Exclusive mode. The dispatcher starts nothing while the pool has an exclusive owner, so the plain
// path pays one load for it. Running jobs still run the work that they wait for.
#pragma once

#include "sys/deadline.hpp"
#include "workers/engine.hpp"

namespace thrmgr {

// The fields of the hold are its owner's.
class Exclusive final : public ExclusiveHold {
public:
    explicit Exclusive(Engine &engine) : engine_(engine) { pool = &engine; }

    int begin(sys::Deadline deadline);
    // Returns 0, or EPERM if the caller is not the owner.
    int end_if_owner();

private:
    void end() override;

    Engine &engine_;
};

} // namespace thrmgr
