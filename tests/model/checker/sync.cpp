// Atomics, futexes, mutexes and condition variables. Relacy decides which store a load sees, and
// keeps the clocks that say what happens before what.
#include "model/checker/relacy.hpp"

#include <array>
#include <deque>

#include "model/checker/inside.hpp"

namespace model {

namespace {

struct Cell {
    explicit Cell(Bits initial) {
        for (auto &record : history.history_) record.busy_ = false;
        // Every thread may see the first value, and none has yet.
        auto &first = history.history_[0];
        first.busy_ = true;
        first.thread_id_ = 0;
        first.acq_rel_timestamp_ = 0;
        std::fill_n(first.acq_rel_order_, kThreads, 0);
        std::fill_n(first.first_seen_order_, kThreads, std::numeric_limits<rl::timestamp_t>::max());
        values[0] = initial;
    }

    [[nodiscard]] Bits latest() const { return values[history.current_index_ % values.size()]; }

    rl::atomic_data_impl<kThreads> history;
    std::array<Bits, rl::atomic_history_size> values{};
};

struct Mutex {
    bool held = false;
    rl::sync_var<kThreads> clock;
};

// Using an object counts as reading it, so a use that races with its making or freeing is caught.
void touch(const Handle &handle, const void *code) {
    check_access(&handle, sizeof handle.run, Access::read, code);
}

template <typename State, typename... Arguments>
State &state_of(Handle &handle, const void *code, Arguments... arguments) {
    static std::deque<State, rl::raw_allocator<State>> states;
    static std::uint64_t states_run = 0;
    if (std::exchange(states_run, current_run) != current_run) states.clear();
    step();
    touch(handle, code);
    if (handle.run != current_run) handle = {current_run, &states.emplace_back(arguments...)};
    return *static_cast<State *>(handle.state);
}

rl::thread_info_base &self() { return *rl::ctx().threadx_; }

void rewrite(Cell &cell, Bits value, std::memory_order order) {
    using Thread = rl::thread_info_base;
    const auto operation = order == std::memory_order_relaxed   ? &Thread::atomic_rmw_relaxed
                           : order == std::memory_order_acquire ? &Thread::atomic_rmw_acquire
                           : order == std::memory_order_release ? &Thread::atomic_rmw_release
                           : order == std::memory_order_acq_rel ? &Thread::atomic_rmw_acq_rel
                                                                : &Thread::atomic_rmw_seq_cst;
    bool unused = false;
    cell.values[(self().*operation)(&cell.history, unused)] = value;
}

void take(Handle &handle, const void *code) {
    auto &mutex = state_of<Mutex>(handle, code);
    if (mutex.held) note("waits for mutex", &handle, 0, code);
    while (mutex.held) block_on(&mutex);
    mutex.held = true;
    mutex.clock.acquire(&self());
    touch(handle, code);
    note("locks", &handle, 0, code);
}

void give(Handle &handle, const void *code) {
    auto &mutex = state_of<Mutex>(handle, code);
    if (!std::exchange(mutex.held, false)) fail("a free mutex is unlocked");
    mutex.clock.release(&self());
    wake_blocked_on(&mutex);
    note("unlocks", &handle, 0, code);
}

} // namespace

Bits load(Handle &atomic, Bits initial, std::memory_order order) {
    auto &cell = state_of<Cell>(atomic, CALLER, initial);
    const Bits value =
        cell.values[order == std::memory_order_relaxed ? self().atomic_load_relaxed(&cell.history)
                    : order == std::memory_order_seq_cst
                        ? self().atomic_load_seq_cst(&cell.history)
                        : self().atomic_load_acquire(&cell.history)];
    note(value == cell.latest() ? "loads" : "loads STALE", &atomic, value, CALLER);
    return value;
}

void store(Handle &atomic, Bits initial, Bits value, std::memory_order order) {
    auto &cell = state_of<Cell>(atomic, CALLER, initial);
    cell.values[order == std::memory_order_relaxed   ? self().atomic_store_relaxed(&cell.history)
                : order == std::memory_order_seq_cst ? self().atomic_store_seq_cst(&cell.history)
                                                     : self().atomic_store_release(&cell.history)] =
        value;
    note("stores", &atomic, value, CALLER);
}

Bits modify(Handle &atomic, Bits initial, Change change, Bits operand, std::memory_order order) {
    auto &cell = state_of<Cell>(atomic, CALLER, initial);
    const Bits before = cell.latest();
    rewrite(cell,
            change == Change::add         ? before + operand
            : change == Change::set_bits  ? before | operand
            : change == Change::keep_bits ? before & operand
                                          : operand,
            order);
    note("modifies, finding", &atomic, before, CALLER);
    return before;
}

bool compare_exchange(Handle &atomic, Bits initial, Bits &expected, Bits desired,
                      std::memory_order success, std::memory_order failure) {
    auto &cell = state_of<Cell>(atomic, CALLER, initial);
    note("compares, finding", &atomic, cell.latest(), CALLER);
    if (cell.latest() == expected) {
        rewrite(cell, desired, success);
        return true;
    }
    expected = cell.values[failure == std::memory_order_relaxed
                               ? self().atomic_load_relaxed_rmw(&cell.history)
                               : self().atomic_load_acquire_rmw(&cell.history)];
    return false;
}

void futex_wait(Handle &atomic, Bits initial, Bits expected, Nanos deadline) {
    if (state_of<Cell>(atomic, CALLER, initial).latest() != expected) return;
    note("sleeps on", &atomic, deadline, CALLER);
    block_on(&atomic, deadline, true);
}

void futex_wake_one(const void *key) {
    step();
    note("wakes", key, 0, CALLER);
    wake_blocked_on(key, 1);
}

void lock(Handle &mutex) { take(mutex, CALLER); }

void unlock(Handle &mutex) { give(mutex, CALLER); }

bool wait(Handle &condition, Handle &mutex, Nanos deadline) {
    touch(condition, CALLER);
    give(mutex, CALLER);
    note("sleeps on", &condition, deadline, CALLER);
    block_on(&condition, deadline, true);
    const bool in_time = !has_passed(deadline);
    take(mutex, CALLER);
    return in_time;
}

void signal(Handle &condition) {
    step();
    touch(condition, CALLER);
    note("signals", &condition, 0, CALLER);
    wake_blocked_on(&condition);
}

} // namespace model
