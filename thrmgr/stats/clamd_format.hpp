// The STATS report of clamd, which clamdtop and monitoring tools parse.
#pragma once

#include <string>

namespace thrmgr {

// All pools, up to and including "END". Throws std::bad_alloc.
std::string clamd_report();

} // namespace thrmgr
