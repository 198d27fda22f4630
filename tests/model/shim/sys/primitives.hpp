// Takes the place of thrmgr/sys/primitives.hpp, and passes each operation to the checker.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <type_traits>

#include "model/checker/checker.hpp"
#include "sys/annotations.hpp"

namespace thrmgr::sys {

template <typename T>
class Atomic {
public:
    constexpr Atomic(T initial = T()) : initial_(initial) {}
    Atomic(const Atomic &) = delete;
    Atomic &operator=(const Atomic &) = delete;

    [[gnu::always_inline]] T load(std::memory_order order = std::memory_order_seq_cst) const {
        return value(model::load(handle_, bits(initial_), order));
    }
    [[gnu::always_inline]] void store(T desired,
                                      std::memory_order order = std::memory_order_seq_cst) {
        model::store(handle_, bits(initial_), bits(desired), order);
    }
    [[gnu::always_inline]] T exchange(T desired,
                                      std::memory_order order = std::memory_order_seq_cst) {
        return modify(model::Change::assign, bits(desired), order);
    }
    [[gnu::always_inline]] T fetch_add(T amount,
                                       std::memory_order order = std::memory_order_seq_cst) {
        return modify(model::Change::add, bits(amount), order);
    }
    [[gnu::always_inline]] T fetch_sub(T amount,
                                       std::memory_order order = std::memory_order_seq_cst) {
        return modify(model::Change::add, -bits(amount), order);
    }
    [[gnu::always_inline]] T fetch_or(T mask, std::memory_order order) {
        return modify(model::Change::set_bits, bits(mask), order);
    }
    [[gnu::always_inline]] T fetch_and(T mask, std::memory_order order) {
        return modify(model::Change::keep_bits, bits(mask), order);
    }
    [[gnu::always_inline]] void wait(T expected, model::Nanos deadline) const {
        model::futex_wait(handle_, bits(initial_), bits(expected), deadline);
    }

    [[gnu::always_inline]] bool compare_exchange_strong(T &expected, T desired,
                                                        std::memory_order success,
                                                        std::memory_order failure) {
        model::Bits seen = bits(expected);
        const bool equal =
            model::compare_exchange(handle_, bits(initial_), seen, bits(desired), success, failure);
        if (!equal) expected = value(seen);
        return equal;
    }
    [[gnu::always_inline]] bool compare_exchange_strong(
        T &expected, T desired, std::memory_order order = std::memory_order_seq_cst) {
        const bool acquires =
            order != std::memory_order_relaxed && order != std::memory_order_release;
        return compare_exchange_strong(
            expected, desired, order,
            acquires ? std::memory_order_acquire : std::memory_order_relaxed);
    }
    template <typename... Orders>
    [[gnu::always_inline]] bool compare_exchange_weak(T &expected, T desired, Orders... orders) {
        return model::choose(4) != 0 && compare_exchange_strong(expected, desired, orders...);
    }

private:
    // One spelling of the cast serves integers, enumerations and pointers.
    static model::Bits bits(T plain) { return (model::Bits)plain; }
    static T value(model::Bits raw) { return (T)raw; }

    [[gnu::always_inline]] T modify(model::Change change, model::Bits operand,
                                    std::memory_order order) {
        return value(model::modify(handle_, bits(initial_), change, operand, order));
    }

    mutable model::Handle handle_; // first, so that its address is the futex's key
    T initial_;
};

using model::kNever;
using model::Nanos;
constexpr Nanos kMicrosecond = 1'000;
constexpr Nanos kMillisecond = 1'000'000;
constexpr Nanos kSecond = 1'000'000'000;

using model::now;
using model::yield;
constexpr Nanos kCoarseTick = 4 * kMillisecond;
inline Nanos coarse_now() { return now() / kCoarseTick * kCoarseTick; }
// A pause changes nothing that the next step would not.
inline void relax() {}
inline unsigned current_cpu() { return 0; }

struct [[maybe_unused]] NoCancel {
    bool unused = false; // so that a const member needs no initialiser
};

class LOCKABLE Mutex {
public:
    [[gnu::always_inline]] void lock() ACQUIRE() { model::lock(handle_); }
    [[gnu::always_inline]] void unlock() RELEASE() { model::unlock(handle_); }
    [[nodiscard]] static bool is_held() { return false; } // the model does not fork

private:
    friend class CondVar;
    model::Handle handle_;
};

class CondVar {
public:
    [[gnu::always_inline]] bool wait_until(Mutex &mutex, Nanos deadline) REQUIRES(mutex) {
        return model::wait(handle_, mutex.handle_, deadline);
    }
    [[gnu::always_inline]] void signal() { model::signal(handle_); }

private:
    model::Handle handle_;
};

[[gnu::always_inline]] inline void futex_wait(const Atomic<std::uint32_t> &word,
                                              std::uint32_t expected, Nanos deadline) {
    word.wait(expected, deadline);
}
using model::futex_wake_one;

template <typename T>
T &per_thread() {
    static constinit std::array<T, model::kThreads> values{};
    return values[model::this_thread()];
}

struct ErrorNumber {
    int value;
};

} // namespace thrmgr::sys

// The model's threads all run on one real thread, and would share its errno.
#undef errno
#define errno (::thrmgr::sys::per_thread<::thrmgr::sys::ErrorNumber>().value)
