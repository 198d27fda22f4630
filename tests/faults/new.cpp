// A sanitizer's operator new goes round malloc, where the faults are injected. These go through it,
// as the C++ runtime's do.
#include <cstdlib>
#include <new>

namespace {

void *or_throw(void *block) { return block != nullptr ? block : throw std::bad_alloc(); }

} // namespace

using std::align_val_t;
using std::nothrow_t;
using std::size_t;

#define DEFINE_OPERATORS(NEW, DELETE)                                                         \
    void *operator NEW(size_t size, const nothrow_t &) noexcept { return std::malloc(size); } \
    void *operator NEW(size_t size, align_val_t align, const nothrow_t &) noexcept {          \
        return std::aligned_alloc(static_cast<size_t>(align), size);                          \
    }                                                                                         \
    void *operator NEW(size_t size) { return or_throw(std::malloc(size)); }                   \
    void *operator NEW(size_t size, align_val_t align) {                                      \
        return or_throw(operator NEW(size, align, std::nothrow));                             \
    }                                                                                         \
    void operator DELETE(void *block) noexcept { std::free(block); }                          \
    void operator DELETE(void *block, size_t) noexcept { std::free(block); }                  \
    void operator DELETE(void *block, align_val_t) noexcept { std::free(block); }             \
    void operator DELETE(void *block, size_t, align_val_t) noexcept { std::free(block); }

DEFINE_OPERATORS(new, delete)
DEFINE_OPERATORS(new[], delete[])
