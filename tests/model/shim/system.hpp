// How the modelled system treats the library. A scenario sets these before it makes a pool.
#pragma once

namespace model {

struct System {
    bool starts_may_fail = false;
    bool stacks_are_half_used = false;
};

// A scenario starts with the defaults.
inline System conditions;

} // namespace model
