#include "sys/ref.hpp"

namespace thrmgr::sys {

bool RefCounted::try_retain() {
    std::uint32_t seen = references_.load(std::memory_order_relaxed);
    while (seen != 0 &&
           !references_.compare_exchange_weak(seen, seen + 1, std::memory_order_relaxed)) {
    }
    return seen != 0;
}

// The last release acquires the others, so every use comes before the delete.
void RefCounted::release() {
    if (references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
}

} // namespace thrmgr::sys
