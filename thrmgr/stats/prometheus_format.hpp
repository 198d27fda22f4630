// Prometheus's text exposition format, version 0.0.4.
#pragma once

#include <string>

namespace thrmgr {

// All pools. Throws std::bad_alloc.
std::string prometheus_report();

} // namespace thrmgr
