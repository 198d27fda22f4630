// What the checker's parts offer each other.
#pragma once

#include "model/checker/checker.hpp"

namespace model {

// The number of the run under way, from 1; or 0 outside any.
extern std::uint64_t current_run;

// ---- main.cpp

const Scenario &scenario_of(std::uint64_t run);

// ---- threads.cpp

void explore(std::uint64_t runs);

// Lets the scheduler switch threads.
void step();

// Blocks until woken or past the deadline. With `spurious`, it may also return for no reason.
void block_on(const void *key, Nanos deadline = kNever, bool spurious = false);
void wake_blocked_on(const void *key, int most = kThreads);
bool has_passed(Nanos deadline);

// Relacy's vector clock of the running thread.
const std::size_t *vector_clock();

// ---- races.cpp

enum class Access : std::uint8_t { read, write, free };
void check_access(const void *address, std::size_t size, Access access, const void *code);

// ---- heap.cpp

bool is_freed(const void *address);
// Freeing a block checks only the parts of it that this has been told of.
void note_use(const void *address);
// Fails if the run has leaked.
void recycle_heap();

// ---- report.cpp

void note(const char *what, const void *object, Bits value, const void *code);
void forget_notes();

} // namespace model

// Where the running function was called from.
#define CALLER __builtin_return_address(0)
