#include "events/chain.hpp"

#include <algorithm>

#include "api/boundary.hpp"

using namespace thrmgr;
using namespace thrmgr::api;

int thrmgr_submit_chain(threadpool_t *pool, const thrmgr_step_t *steps, size_t count,
                        jobgroup_t *group, int timeout_ms) {
    if (pool == nullptr) return invalid(__func__, "pool is NULL");
    if (steps == nullptr && count != 0) return invalid(__func__, "steps is NULL");
    if (count > PTRDIFF_MAX / sizeof *steps) return invalid(__func__, "count fits no array");
    const std::span given(steps, count);
    if (std::ranges::any_of(given, [](const thrmgr_step_t &step) { return step.run == nullptr; }))
        return invalid(__func__, "a step's run is NULL");

    Chain *chain = Chain::create(given);
    if (chain == nullptr) return explain(__func__, ENOMEM);
    const int result = submit(unwrap(pool), chain->as_job(group), timeout_ms);
    if (result != 0) delete chain;
    return result_of(__func__, result);
}
