// What the calls on strands, watches, timers and regular jobs share.
#pragma once

#include "api/boundary.hpp"
#include "events/strand.hpp"
#include "sys/hooks.hpp"

namespace thrmgr::api {

inline Strand &unwrap(thrmgr_strand_t *strand) { return *reinterpret_cast<Strand *>(strand); }

// Returns 0 if the strand can be used, or why not.
inline int check_strand(const char *call, thrmgr_strand_t *strand) {
    if (strand == nullptr) return invalid(call, "strand is NULL");
    return unwrap(strand).is_stale() ? ESTALE : 0;
}

// As result_of, for a call that may start the events thread.
inline int result_of_new_source(const char *call, int result) {
    if (result == EMFILE) sys::log(THRMGR_LOG_ERROR, "%s: out of descriptors", call);
    return result_of(call, result);
}

} // namespace thrmgr::api
