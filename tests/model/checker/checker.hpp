// What the checker offers to the shim and the scenarios. Each run of a scenario is one execution
// that the C++ memory model allows, picked by the run's number.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace model {

// Per run, counting those that have exited.
constexpr int kThreads = 14;

using Nanos = std::int64_t;
constexpr Nanos kNever = std::numeric_limits<Nanos>::max();

// ---- Scenarios

struct Scenario {
    Scenario(const char *title, void (*function)());
    const char *name;
    void (*body)();
};

// Ends the process, with the steps that led here.
[[noreturn, gnu::format(printf, 1, 2)]] void fail(const char *format, ...);

// A number below `count`.
int choose(int count);

// Whether the mutation with this number is switched on. See mutate.
bool mutated(int number);

// ---- Threads

int start_thread(void *(*main)(void *), void *arg);
void join_thread(int thread);
void join_all_threads();
bool have_all_exited();
int this_thread();

// A step of a busy wait.
void yield();

// Returns once every other thread is blocked.
void settle();

// A count that threads wait on. It orders no memory, so it hides no race in the library.
class Tally {
public:
    void add(int amount = 1);
    void await(int least = 1) const;
    [[nodiscard]] int value() const;

private:
    int value_ = 0;
};

// ---- Time
//
// The clock moves a little at each reading, and in some runs jumps to the next time limit. When all
// threads are blocked the run fails, even if a time limit longer than a nap would end that: no
// backstop can hide a missed wake-up.

Nanos now();
void pass_time(Nanos duration);

// For a scenario that is about a time limit: waits up to this long may end a standstill.
void rely_on_timers(Nanos longest);

// ---- Atomics, futexes, mutexes and condition variables

// Leads to an object's state in the checker. That is made on first use in each run, so a global
// starts every run afresh.
struct Handle {
    std::uint64_t run = 0;
    void *state = nullptr;
};

using Bits = std::uint64_t;
enum class Change { assign, add, set_bits, keep_bits };

Bits load(Handle &atomic, Bits initial, std::memory_order order);
void store(Handle &atomic, Bits initial, Bits value, std::memory_order order);
Bits modify(Handle &atomic, Bits initial, Change change, Bits operand, std::memory_order order);
bool compare_exchange(Handle &atomic, Bits initial, Bits &expected, Bits desired,
                      std::memory_order success, std::memory_order failure);

// A futex's key is the address of its atomic. Neither call orders memory.
void futex_wait(Handle &atomic, Bits initial, Bits expected, Nanos deadline);
void futex_wake_one(const void *key);

void lock(Handle &mutex);
void unlock(Handle &mutex);
bool wait(Handle &condition, Handle &mutex, Nanos deadline);
void signal(Handle &condition);

} // namespace model
