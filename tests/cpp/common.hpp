// What the tests of the C++ header share.
#pragma once

#include <stdexcept>
#include <thrmgr.hpp>
#include <vector>

#include "support/support.h"

using namespace std::chrono_literals;

// The errno value that the call throws, or 0.
template <typename Call>
int error_of(Call call) {
    try {
        call();
    } catch (const std::system_error &error) {
        return error.code().value();
    }
    return 0;
}

// A move-only capture that counts its own destruction.
inline auto counted_in(counter_t &destroyed) {
    return std::unique_ptr<counter_t, thrmgr_fn>(&destroyed, counter_job);
}

// A pool whose only worker is held until the end of the scope.
struct StuckPool {
    explicit StuckPool(int queue_max) : pool(1, queue_max) {
        hold_workers(pool.native_handle(), &gate, 1);
    }
    ~StuckPool() { gate_open(&gate); }

    gate_t gate{};
    thrmgr::pool pool;
};
