// What a load needs of a contender.
#pragma once

#include <cstdint>
#include <memory>

#include "spec.h"

namespace bench {

// A job's only payload. Never 0, which some pools refuse.
using JobId = uintptr_t;

struct Jobs {
    JobId first;
    uint64_t count;
};

inline void *as_argument(JobId id) { return reinterpret_cast<void *>(id); }

// The destructor stops the pool.
class Pool {
public:
    Pool() = default;
    Pool(const Pool &) = delete;
    Pool &operator=(const Pool &) = delete;
    virtual ~Pool() = default;

    // Submits the jobs in order. The loop is the contender's, so no virtual call is paid per job.
    // One thread at a time uses each `producer` number.
    virtual void submit(int producer, Jobs jobs, lanes lane) = 0;
};

using PoolMaker = std::unique_ptr<Pool> (*)(const pool_spec &);

} // namespace bench
