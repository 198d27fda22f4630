// A pool's settings, with every default filled in. They do not change.
#pragma once

#include <thrmgr/pool.h>

#include "sys/primitives.hpp"
#include "sys/text.hpp"
#include "sys/thread_settings.hpp"

namespace thrmgr {

// By affinity and cgroup quota. Nothing if there is no memory.
std::optional<int> usable_cpus(const sys::ThreadSettings &threads);

struct Settings {
    // The config is valid, but for its zeroes.
    Settings(const thrmgr_config_t &given, const sys::ThreadSettings &threads);

    thrmgr_config_t config; // its thread limits are only the first ones; its name is null
    sys::Text name;
    sys::Nanos idle_timeout; // kNever for none
    sys::ThreadSettings thread;
    bool out_of_memory; // and so not to be used
};

} // namespace thrmgr
