// The heap of a run. Memory is not reused within one, so every use after free shows, and so does
// every leak. It takes the place of thrmgr/sys/memory.cpp, and for the scenarios of Relacy's
// operators, which know nothing of alignment.
#include <array>
#include <cstdlib>
#include <cstring>
#include <new>

#include "model/checker/inside.hpp"
#include "sys/memory.hpp"

namespace model {

namespace {

constexpr std::size_t kGrain = 128; // the widest alignment that the library asks for
constexpr std::size_t kGrains = 32768;

alignas(kGrain) std::array<char, kGrain * kGrains> arena;
std::array<std::size_t, kGrains> block_sizes; // by a block's first grain
std::array<bool, kGrains> freed;
std::array<bool, kGrains> accessed;
std::size_t used_grains = 0;
int live_blocks = 0;

// kGrains or more if the address is outside the arena.
std::size_t grain_of(const void *address) {
    return (reinterpret_cast<std::uintptr_t>(address) -
            reinterpret_cast<std::uintptr_t>(arena.data())) /
           kGrain;
}

std::size_t grains_in(std::size_t size) { return size / kGrain + 1; }

void *allocate(std::size_t size) {
    if (current_run == 0) return std::malloc(size);
    const std::size_t first = used_grains;
    used_grains += grains_in(size);
    if (used_grains > kGrains) fail("the run's heap is used up");
    block_sizes[first] = size;
    ++live_blocks;
    return std::memset(&arena[first * kGrain], 0xa5, size);
}

void deallocate(void *block, const void *code) {
    const std::size_t first = grain_of(block);
    if (first >= kGrains) return std::free(block);
    if (freed[first]) fail("a block is freed twice");
    for (std::size_t grain = first; grain < first + grains_in(block_sizes[first]); ++grain) {
        if (accessed[grain]) check_access(&arena[grain * kGrain], kGrain, Access::free, code);
    }
    note("frees", block, block_sizes[first], code);
    std::memset(&freed[first], 1, grains_in(block_sizes[first]));
    --live_blocks;
}

} // namespace

bool is_freed(const void *address) {
    return grain_of(address) < kGrains && freed[grain_of(address)];
}

void note_use(const void *address) {
    if (grain_of(address) < kGrains) accessed[grain_of(address)] = true;
}

void recycle_heap() {
    if (live_blocks != 0) fail("%d blocks are leaked", live_blocks);
    std::memset(freed.data(), 0, used_grains);
    std::memset(accessed.data(), 0, used_grains);
    used_grains = 0;
}

} // namespace model

void *thrmgr::sys::allocate(std::size_t size, std::size_t) { return model::allocate(size); }
void thrmgr::sys::deallocate(void *block) { model::deallocate(block, CALLER); }

// The C++ run-time library builds the nothrow forms on these.
void *operator new(std::size_t size) { return model::allocate(size); }
void *operator new[](std::size_t size) { return model::allocate(size); }
void *operator new(std::size_t size, std::align_val_t) { return model::allocate(size); }
void operator delete(void *block) noexcept { model::deallocate(block, CALLER); }
void operator delete[](void *block) noexcept { model::deallocate(block, CALLER); }
void operator delete(void *block, std::size_t) noexcept { model::deallocate(block, CALLER); }
void operator delete[](void *block, std::size_t) noexcept { model::deallocate(block, CALLER); }
void operator delete(void *block, std::align_val_t) noexcept { model::deallocate(block, CALLER); }
void operator delete(void *block, std::size_t, std::align_val_t) noexcept {
    model::deallocate(block, CALLER);
}
