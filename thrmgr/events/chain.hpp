// A job made of steps. Once the job is accepted it owns the chain, and frees it.
#pragma once

#include <thrmgr/chain.h>
#include <thrmgr/pool.h>

#include <span>

#include "sys/memory.hpp"
#include "sys/vector.hpp"

namespace thrmgr {

class Chain : public sys::Allocated {
public:
    // Null if there is no memory.
    static Chain *create(std::span<const thrmgr_step_t> steps);

    [[nodiscard]] thrmgr_job_t as_job(jobgroup_t *group) {
        return {run, this, drop, nullptr, group, THRMGR_SINGLE, 0};
    }

private:
    static void run(void *chain);
    static void drop(void *chain);

    sys::Vector<thrmgr_step_t> steps_;
    std::size_t next_ = 0; // this step and those after it are owed a call of run or of drop
};

} // namespace thrmgr
