// Memory that may run out. A failure is a null pointer or false, never an exception: a throw needs
// memory of its own in a host that has loaded the C++ runtime with dlopen, and even the nothrow
// forms of operator new throw inside.
#pragma once

#include <cstddef>
#include <new>

namespace thrmgr::sys {

// Null if there is no memory.
[[nodiscard]] void *allocate(std::size_t size, std::size_t alignment = alignof(std::max_align_t));
void deallocate(void *block);

// A base for whatever is made with `new`, which then gives null if there is no memory.
struct Allocated {
    static void *operator new(std::size_t size) noexcept { return allocate(size); }
    static void *operator new(std::size_t size, std::align_val_t alignment) noexcept {
        return allocate(size, static_cast<std::size_t>(alignment));
    }
    static void operator delete(void *block) { deallocate(block); }
};

} // namespace thrmgr::sys
