// A scheduler's record of one request, from the call that makes it until its `done`.
#pragma once

#include <thrmgr/scheduler.h>

#include "job/job.hpp"

namespace thrmgr {

struct Request final : Node {
    explicit Request(const thrmgr_request_t &given)
        : Node(Kind::job, {given.work, given.arg, nullptr, given.name, nullptr, 0}),
          done(given.done),
          priority(given.priority) {}

    void (*const done)(void *arg, int status);
    const int priority;
    bool has_run = false;

    // The RequestQueue's, while it is in one.
    bool is_in_heap = false;
    std::uint64_t arrival = 0;
    Request *first_child = nullptr;

    // The RequestTable's.
    std::uint32_t position = 0;
    std::uint32_t references = 1;
};

} // namespace thrmgr
