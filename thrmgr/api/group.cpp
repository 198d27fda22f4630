#include "api/boundary.hpp"
#include "pool/cancel.hpp"
#include "pool/group_wait.hpp"
#include "pool/registry.hpp"
#include "sys/hooks.hpp"

using namespace thrmgr;
using namespace thrmgr::api;

jobgroup_t *thrmgr_group_new() {
    Group *group = install_fork_handlers() == 0 ? new Group : nullptr;
    if (group == nullptr) errno = explain(__func__, ENOMEM);
    return wrap(group);
}

int thrmgr_group_wait(jobgroup_t *group, int timeout_ms) {
    if (group == nullptr) return 0;
    if (unwrap(group).is_stale()) return ESTALE;
    return wait_for_group(unwrap(group), sys::Deadline(timeout_ms));
}

void thrmgr_group_terminate(jobgroup_t *group) {
    if (group != nullptr && !unwrap(group).is_stale()) terminate_group(unwrap(group));
}

int thrmgr_group_need_terminate(jobgroup_t *group) {
    const bool is_terminated =
        group != nullptr && unwrap(group).cancelled.load(std::memory_order_acquire);
    return is_terminated || sys::host_should_exit() ? 1 : 0;
}

void thrmgr_group_release(jobgroup_t *group) {
    if (group != nullptr) unwrap(group).release();
}
