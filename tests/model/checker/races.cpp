// Checks every access to plain memory against Relacy's clocks.
//
// The library and the scenarios are compiled with -fsanitize=thread, which makes each access call
// one of the hooks below. The sanitizer's own run-time library is not linked.
#include <algorithm>
#include <array>

#include "model/checker/inside.hpp"

namespace model {

namespace {

constexpr std::uintptr_t kWordSize = 8;

struct Record {
    const void *code;
    std::uint32_t time; // on its thread's clock
    std::uint8_t thread;
    std::uint8_t bytes; // a mask
    bool writes;
};

// The accesses to one word that a later one could still race with.
struct Word {
    std::uint64_t run;
    std::uintptr_t number;
    int count;
    std::array<Record, 2 * kThreads> records;
};

std::array<Word, std::size_t{1} << 15U> words;

Word &place_of(std::uintptr_t number) {
    const std::size_t home = number + (number >> 12U) * 2'654'435'761U;
    for (std::size_t probe = 0; probe < words.size(); ++probe) {
        Word &word = words[(home + probe * (probe + 1) / 2) % words.size()];
        if (word.run != current_run || word.number == number) return word;
    }
    fail("the run touches more memory than the race checker can follow");
}

void check_word(std::uintptr_t number, std::uint8_t bytes, Access access, const void *code) {
    Word &word = place_of(number);
    if (word.run != current_run) {
        if (access == Access::free) return;
        note_use(reinterpret_cast<const void *>(number * kWordSize));
        word.run = current_run;
        word.number = number;
        word.count = 0;
    }
    const std::size_t *clock = vector_clock();
    const int thread = this_thread();
    const bool writes = access != Access::read;
    std::size_t kept = 0;
    for (int index = 0; index < word.count; ++index) {
        Record earlier = word.records[index];
        const bool ordered = earlier.thread == thread || clock[earlier.thread] >= earlier.time;
        if (!ordered && (earlier.bytes & bytes) != 0 && (writes || earlier.writes)) {
            const auto *address = reinterpret_cast<const void *>(number * kWordSize);
            note(earlier.writes ? "RACES with a write by thread" : "RACES with a read by thread",
                 address, earlier.thread, earlier.code);
            note(writes ? "as it writes" : "as it reads", address, 0, code);
            fail("data race");
        }
        // Whatever would race with the earlier access also races with this one.
        if (ordered && (writes || !earlier.writes)) earlier.bytes &= ~bytes;
        if (earlier.bytes != 0) word.records[kept++] = earlier;
    }
    if (kept == word.records.size()) fail("the race checker has too many accesses to one word");
    // The thread's clock ticks as it releases, so this access belongs to the next tick.
    word.records[kept] = {code, static_cast<std::uint32_t>(clock[thread] + 1),
                          static_cast<std::uint8_t>(thread), bytes, writes};
    word.count = static_cast<int>(kept) + 1;
}

} // namespace

void check_access(const void *address, std::size_t size, Access access, const void *code) {
    if (current_run == 0) return;
    if (is_freed(address)) {
        note("uses freed", address, 0, code);
        fail("use after free");
    }
    auto at = reinterpret_cast<std::uintptr_t>(address);
    for (const std::uintptr_t end = at + size; at < end;) {
        const std::uintptr_t length = std::min(end - at, kWordSize - at % kWordSize);
        check_word(at / kWordSize, ((1U << length) - 1) << at % kWordSize, access, code);
        at += length;
    }
}

} // namespace model

#define HOOK(name, size, access)                                             \
    extern "C" void __tsan_##name(const void *address) {                     \
        model::check_access(address, (size), model::Access::access, CALLER); \
    }
#define HOOKS(size) HOOK(read##size, size, read) HOOK(write##size, size, write)

HOOKS(1)
HOOKS(2)
HOOKS(4)
HOOKS(8)
HOOKS(16)
HOOK(vptr_update, sizeof(void *), write)

extern "C" void __tsan_read_range(const void *address, std::size_t size) {
    model::check_access(address, size, model::Access::read, CALLER);
}

extern "C" void __tsan_write_range(const void *address, std::size_t size) {
    model::check_access(address, size, model::Access::write, CALLER);
}

extern "C" void __tsan_init() {}
extern "C" void __tsan_atomic_signal_fence(int /*order*/) {}
