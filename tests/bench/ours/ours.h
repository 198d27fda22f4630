// libthrmgr as a contender.
#pragma once

#include "../load/pool.h"

namespace bench {

std::unique_ptr<Pool> make_ours(const pool_spec &spec);

} // namespace bench
