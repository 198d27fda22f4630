#include "sys/hooks.hpp"

#include "api/boundary.hpp"
#include "pool/registry.hpp"

using namespace thrmgr;
using namespace thrmgr::api;

int thrmgr_set_hooks(const thrmgr_hooks_t *hooks) {
    thrmgr_hooks_t given;
    if (const int error = read_sized(__func__, hooks, given)) return error;
    if (given.log_level < 0 || given.log_level > THRMGR_LOG_DEBUG)
        return invalid(__func__, "log_level is unknown");
    if (given.log_level == 0) given.log_level = THRMGR_LOG_WARNING;
    if (const int error = install_fork_handlers()) return explain(__func__, error);
    return sys::set_hooks(given);
}
