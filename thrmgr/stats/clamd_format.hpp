// The STATS report of clamd, which clamdtop and monitoring tools parse.
#pragma once

#include "sys/text.hpp"

namespace thrmgr {

// All pools, up to and including "END".
sys::Text clamd_report();

} // namespace thrmgr
