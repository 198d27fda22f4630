// A pool's settings, with every default filled in. They do not change.
#pragma once

#include <thrmgr/pool.h>

#include <string>

#include "sys/primitives.hpp"
#include "sys/thread_settings.hpp"

namespace thrmgr {

struct Settings {
    // The config is valid, but for its zeroes. Throws std::bad_alloc.
    Settings(const thrmgr_config_t &given, const sys::ThreadSettings &threads);

    // By affinity and cgroup quota. Throws std::bad_alloc.
    [[nodiscard]] int usable_cpus() const;

    thrmgr_config_t config; // its thread limits are only the first ones; its name is null
    std::string name;
    sys::Nanos idle_timeout; // kNever for none
    sys::ThreadSettings thread;
};

} // namespace thrmgr
