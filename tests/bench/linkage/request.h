// What the benchmark sends to a trial program.
#pragma once

#include <type_traits>

#include "../load/load.h"

namespace bench {

struct Request {
    Load load;
    double scale = 1;
};
static_assert(std::is_trivially_copyable_v<Request>);

} // namespace bench
