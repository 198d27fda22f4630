#include "api/boundary.hpp"

using namespace thrmgr;
using namespace thrmgr::api;

int thrmgr_exclusive_begin(threadpool_t *pool, int timeout_ms) {
    if (pool == nullptr) return invalid(__func__, "pool is NULL");
    return unwrap(pool).begin_exclusive(sys::Deadline(timeout_ms));
}

int thrmgr_exclusive_end(threadpool_t *pool) {
    if (pool == nullptr) return invalid(__func__, "pool is NULL");
    return unwrap(pool).end_exclusive();
}
