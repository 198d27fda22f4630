#include "sys/memory.hpp"

#include <cstdlib>

namespace thrmgr::sys {

void *allocate(std::size_t size, std::size_t alignment) {
    if (alignment <= alignof(std::max_align_t)) return std::malloc(size);
    // aligned_alloc takes only multiples of the alignment.
    const std::size_t rounded = (size + alignment - 1) & ~(alignment - 1);
    return rounded >= size ? std::aligned_alloc(alignment, rounded) : nullptr;
}

void deallocate(void *block) { std::free(block); }

} // namespace thrmgr::sys
