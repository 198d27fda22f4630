/**
 * @file base.hpp
 * @brief Errors, durations and the ownership of a C handle.
 */
#ifndef THRMGR_BASE_HPP
#define THRMGR_BASE_HPP

#include <thrmgr.h>

#include <cerrno>
#include <chrono>
#include <limits>
#include <system_error>
#include <utility>

namespace thrmgr {
inline namespace v1 {

namespace detail {

[[noreturn]] inline void fail(int error, const char *call) {
    throw std::system_error(error, std::generic_category(), call);
}

inline void check(int error, const char *call) {
    if (error != 0) fail(error, call);
}

inline bool in_time(int error, const char *call) {
    if (error == EAGAIN || error == ETIMEDOUT) return false;
    check(error, call);
    return true;
}

template <typename Handle, auto Release>
class owner {
public:
    owner(owner &&other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
    owner &operator=(owner &&other) noexcept {
        if (this != &other) {
            reset();
            handle_ = std::exchange(other.handle_, nullptr);
        }
        return *this;
    }

    /** Does now what the destructor would do, and leaves the object empty. */
    void reset() noexcept {
        // The handle stays readable meanwhile, since the work that this waits for may use it.
        if (handle_ != nullptr) Release(handle_);
        handle_ = nullptr;
    }

    [[nodiscard]] Handle *native_handle() const noexcept { return handle_; }
    explicit operator bool() const noexcept { return handle_ != nullptr; }

protected:
    owner() = default;
    ~owner() { reset(); }

    Handle *handle_ = nullptr;
};

} // namespace detail

/** Any `std::chrono` duration, rounded up to the whole milliseconds of the C API. */
class millis {
public:
    /**
     * A negative duration is 0, and a type's `max()` has no limit. Any other past `INT_MAX` ms,
     * which is 24 days, throws `EINVAL`.
     */
    template <typename Rep, typename Period>
    constexpr millis(std::chrono::duration<Rep, Period> duration) {
        const double exact = std::chrono::duration<double, std::milli>(duration).count();
        if (!(exact > 0)) return;
        if (duration >= duration.max()) {
            count_ = THRMGR_FOREVER;
        } else if (exact > std::numeric_limits<int>::max()) {
            detail::fail(EINVAL, "thrmgr::millis: the duration is over INT_MAX milliseconds");
        } else {
            count_ = static_cast<int>(exact);
            if (count_ < exact) ++count_;
        }
    }

    [[nodiscard]] constexpr int count() const noexcept { return count_; }

private:
    int count_ = 0;
};

/** No time limit; as a delay or a period, one that never runs out. */
inline constexpr millis forever = std::chrono::milliseconds::max();

} // namespace v1
} // namespace thrmgr

#endif
