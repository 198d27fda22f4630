// What every extern "C" function needs: handles, errors, and structs that may be of another
// release.
#pragma once

#include <thrmgr.h>

#include <cstring>

#include "pool/pool.hpp"

namespace thrmgr::api {

inline Pool &unwrap(threadpool_t *pool) {
    sys::catch_up_with_fork();
    return *reinterpret_cast<Pool *>(pool);
}
inline Group &unwrap(jobgroup_t *group) { return *reinterpret_cast<Group *>(group); }
inline threadpool_t *wrap(Pool *pool) { return reinterpret_cast<threadpool_t *>(pool); }
inline jobgroup_t *wrap(Group *group) { return reinterpret_cast<jobgroup_t *>(group); }

// Logs what is wrong, and returns EINVAL.
[[gnu::cold]] int invalid(const char *call, const char *what);

// Turns a result from inside the library into the user's, and logs a missing resource.
[[gnu::cold]] int explain(const char *call, int error);
inline int result_of(const char *call, int result) {
    return result == 0 ? 0 : explain(call, result);
}

// Copies the caller's version of a struct that starts with its size over ours, which is zeroed.
// Returns what is wrong with it, or null.
const char *copy_sized(const void *theirs, void *ours, std::size_t our_size);

template <typename Struct>
int read_sized(const char *call, const Struct *theirs, Struct &ours) {
    ours = {};
    const char *fault = theirs != nullptr ? copy_sized(theirs, &ours, sizeof ours) : nullptr;
    return fault != nullptr ? invalid(call, fault) : 0;
}

// What is wrong with a struct's `size`, or null.
const char *fault_in_size(std::size_t size);

// C lets an enum hold any int, which C++ may not load as that enum.
template <typename Enum>
int raw_value(const Enum &value) {
    static_assert(sizeof value == sizeof(int));
    int raw = 0;
    std::memcpy(&raw, &value, sizeof raw);
    return raw;
}

template <typename Enum>
bool is_either(const Enum &value, Enum one, Enum other) {
    return raw_value(value) == static_cast<int>(one) || raw_value(value) == static_cast<int>(other);
}

// What is wrong with a job, or null.
inline const char *fault_in(const thrmgr_job_t &job) {
    if (job.run == nullptr) return "the job's run is NULL";
    if (job.flags != 0) return "the job's flags are not 0";
    if (!is_either(job.lane, THRMGR_SINGLE, THRMGR_BULK)) return "the job's lane is unknown";
    return nullptr;
}

// Submits a well-formed job.
[[gnu::always_inline]] inline int submit(Pool &pool, const thrmgr_job_t &job, int timeout_ms,
                                         bool classic = false) {
    std::span<const thrmgr_job_t> jobs(&job, 1);
    sys::Deadline deadline(timeout_ms);
    return pool.submit(jobs, classic, deadline);
}

} // namespace thrmgr::api
