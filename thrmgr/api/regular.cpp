#include "events/regular.hpp"

#include "api/strand.hpp"

using namespace thrmgr;
using namespace thrmgr::api;

namespace {

Regular *usable(thrmgr_regular_t *handle) {
    auto *regular = reinterpret_cast<Regular *>(handle);
    return regular != nullptr && !regular->is_stale() ? regular : nullptr;
}

} // namespace

int thrmgr_regular_start(threadpool_t *pool, const thrmgr_regular_config_t *config,
                         thrmgr_regular_t **regular) {
    if (regular == nullptr) return invalid(__func__, "regular is NULL");
    *regular = nullptr;
    if (pool == nullptr) return invalid(__func__, "pool is NULL");
    thrmgr_regular_config_t given;
    if (const int error = read_sized(__func__, config, given)) return error;
    if (given.run == nullptr) return invalid(__func__, "run is NULL");
    if (given.period_ms < -1) return invalid(__func__, "period_ms is below -1");
    if (given.flags != 0) return invalid(__func__, "flags are not 0");
    return result_of_new_source(__func__, Regular::start(unwrap(pool), given, *regular));
}

void thrmgr_regular_wake(thrmgr_regular_t *regular) {
    if (Regular *job = usable(regular)) job->wake();
}

int thrmgr_regular_stop(thrmgr_regular_t *regular) {
    Regular *job = usable(regular);
    return job != nullptr ? job->stop() : 0;
}
