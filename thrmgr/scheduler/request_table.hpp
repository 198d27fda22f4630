// Owns a scheduler's requests, and finds one by its id. Its memory follows their number.
#pragma once

#include "scheduler/request.hpp"
#include "sys/vector.hpp"

namespace thrmgr {

// Any thread may make any call. No other lock is taken under its own.
class RequestTable {
public:
    // A request with one reference, and its id, which is never 0. Null if there is no memory.
    Request *add(const thrmgr_request_t &given, std::uint64_t &id);

    // Adds a reference. Null if no request has that id now.
    Request *find_and_retain(std::uint64_t id);
    // The last one frees the request.
    void release(Request &request);

    // Makes thrmgr_cancelled true in the work of each.
    void cancel_all();

    [[nodiscard]] bool is_empty();

private:
    // In order of id. A request that is freed leaves a gap, until gaps make up most of it.
    struct Entry {
        std::uint64_t id;
        Request *request;
    };

    void close_gaps() REQUIRES(lock_);

    sys::SpinLock lock_;
    sys::Vector<Entry> entries_ GUARDED_BY(lock_);
    std::size_t count_ GUARDED_BY(lock_) = 0;
    std::uint64_t last_id_ GUARDED_BY(lock_) = 0;
};

} // namespace thrmgr
