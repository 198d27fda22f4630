// Prometheus's text exposition format, version 0.0.4.
#pragma once

#include "sys/text.hpp"

namespace thrmgr {

// All pools.
sys::Text prometheus_report();

} // namespace thrmgr
