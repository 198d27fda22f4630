// How the modelled system treats the library. A scenario sets these before it makes a pool.
#pragma once

#include "model/checker/checker.hpp"

namespace model {

struct System {
    bool starts_may_fail = false;
    bool stacks_are_half_used = false;
};

// A scenario starts with the defaults.
inline System conditions;

// 1 while a scheduler's descriptor is readable. A scenario starts with 0.
inline Tally readable;

} // namespace model
