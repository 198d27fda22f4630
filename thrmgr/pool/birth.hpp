// Tells a handle whether it was made before a fork. Its locks may then be held by threads that are
// gone, so a stale handle takes none of them.
#pragma once

#include <cstdint>

namespace thrmgr {

class Birth {
public:
    [[nodiscard]] bool is_stale() const { return generation_ != current_generation; }

    // Called while the child still has only one thread.
    static void note_fork() { ++current_generation; }

private:
    static inline constinit std::uint32_t current_generation = 0;
    std::uint32_t generation_ = current_generation;
};

} // namespace thrmgr
