/**
 * @file result.hpp
 * @brief How a callable ended: with a value, with an exception, or dropped.
 */
#ifndef THRMGR_RESULT_HPP
#define THRMGR_RESULT_HPP

#include <exception>
#include <optional>
#include <thrmgr/base.hpp>
#include <type_traits>

namespace thrmgr {
inline namespace v1 {

/** Thrown in place of the result of a job that was cancelled before it ran. */
class dropped : public std::system_error {
public:
    dropped() : std::system_error(ECANCELED, std::generic_category(), "the job was dropped") {}
};

/** What a callable returned or threw. It starts as dropped. */
template <typename T>
class result {
public:
    [[nodiscard]] bool has_value() const noexcept { return value_.has_value(); }
    [[nodiscard]] bool was_dropped() const noexcept { return !value_ && !exception_; }

    /** Moves the value out, or throws the callable's exception, or throws thrmgr::dropped. */
    T get() {
        if (exception_) std::rethrow_exception(exception_);
        if (!value_) throw dropped();
        if constexpr (!std::is_void_v<T>) return std::move(*value_);
    }

    /** Calls `function`, and keeps how it ended. */
    template <typename Function>
    void capture(Function &&function) {
        try {
            if constexpr (std::is_void_v<T>) {
                std::forward<Function>(function)();
                value_.emplace();
            } else {
                value_.emplace(std::forward<Function>(function)());
            }
        } catch (...) {
            exception_ = std::current_exception();
            if (!exception_) throw; // pthread_exit, which has to go on unwinding
        }
    }

private:
    std::optional<std::conditional_t<std::is_void_v<T>, bool, T>> value_;
    std::exception_ptr exception_;
};

namespace detail {

// Always a value, since a reference could point into the job, which is gone when it is read.
template <typename Function>
using value_of = std::decay_t<std::invoke_result_t<Function>>;

} // namespace detail

} // namespace v1
} // namespace thrmgr

#endif
