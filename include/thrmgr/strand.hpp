/**
 * @file strand.hpp
 * @brief Strands, and the watches and timers that call back on them.
 */
#ifndef THRMGR_STRAND_HPP
#define THRMGR_STRAND_HPP

#include <thrmgr/pool.hpp>

namespace thrmgr {
inline namespace v1 {

/**
 * Jobs that run in order, one at a time. The destructor does not wait: those that are queued still
 * run, and the strand shuts down once its watches and timers are gone too.
 */
class strand
    : public detail::executor<thrmgr_strand_t, thrmgr_strand_release, thrmgr_strand_submit> {
public:
    strand() = default;

    explicit strand(const pool &workers) { create(workers, nullptr); }
    strand(const pool &workers, const thrmgr_strand_config_t &config) { create(workers, &config); }

    /** Registers `function(args...)` as a shutdown handler. */
    template <typename... Call>
    void on_shutdown(Call &&...call) const {
        using box = detail::boxed_job<decltype(detail::bind(std::forward<Call>(call)...))>;
        auto *made = new box{detail::bind(std::forward<Call>(call)...), detail::job_name({})};
        const int error = thrmgr_strand_on_shutdown(handle_, box::run, made);
        if (error != 0) delete made;
        detail::check(error, "thrmgr_strand_on_shutdown");
    }

    /** Drops every queued job, and returns their number. */
    std::size_t purge() const noexcept { return thrmgr_strand_purge(handle_, nullptr, nullptr); }

    void shutdown() const noexcept { thrmgr_strand_shutdown(handle_); }

private:
    void create(const pool &workers, const thrmgr_strand_config_t *config) {
        detail::check(thrmgr_strand_create(workers.native_handle(), config, &handle_),
                      "thrmgr_strand_create");
    }
};

namespace detail {

// A callback cannot know that its strand is shutting down, so that must not throw at it.
inline bool still_open(int error, const char *call) {
    if (error != ESHUTDOWN) check(error, call);
    return error == 0;
}

// Each call holds a reference, since a callback may destroy its own watch or timer.
template <typename Function>
struct callback : std::enable_shared_from_this<callback<Function>> {
    explicit callback(Function &&given) : function(std::move(given)) {}

    template <typename Result, typename... Args>
    static Result call(void *self, Args... args) {
        const auto held = static_cast<callback *>(self)->shared_from_this();
        return static_cast<Result>(held->function(args...));
    }

    Function function;
};

// Lets go of the callback only after the handle, in assignment as in destruction.
template <typename Handle, auto Release>
class callback_owner : public owner<Handle, Release> {
public:
    callback_owner(callback_owner &&) noexcept = default;
    callback_owner &operator=(callback_owner &&) noexcept = default;

    void reset() noexcept {
        owner<Handle, Release>::reset();
        callback_.reset();
    }

protected:
    callback_owner() = default;
    ~callback_owner() { reset(); }

    template <typename Function>
    callback<Function> *keep(Function function) {
        callback_ = std::make_shared<callback<Function>>(std::move(function));
        return static_cast<callback<Function> *>(callback_.get());
    }

private:
    std::shared_ptr<void> callback_;
};

} // namespace detail

/** A callback for a descriptor. The destructor waits for a call that runs on another thread. */
class watch : public detail::callback_owner<thrmgr_watch_t, thrmgr_watch_destroy> {
public:
    watch() = default;

    /** `function(fd, ready)` returns what to wait for next. The descriptor stays the caller's. */
    template <typename Function>
    watch(const strand &on, int fd, unsigned events, Function function) {
        auto *kept = keep(std::move(function));
        detail::check(
            thrmgr_watch_create(on.native_handle(), fd, events,
                                detail::callback<Function>::template call<unsigned, int, unsigned>,
                                kept, &handle_),
            "thrmgr_watch_create");
    }

    /** False if the strand has shut down. */
    bool set(unsigned events) const {
        return detail::still_open(thrmgr_watch_set(handle_, events), "thrmgr_watch_set");
    }
};

/** A callback for a time. The destructor waits for a call that runs on another thread. */
class timer : public detail::callback_owner<thrmgr_timer_t, thrmgr_timer_destroy> {
public:
    timer() = default;

    /** Calls `function(args...)` after `delay`, and then every `period` unless that is 0 or
     * forever. */
    template <typename... Call>
    timer(const strand &on, millis delay, millis period, Call &&...call) {
        auto *kept = keep(detail::bind(std::forward<Call>(call)...));
        detail::check(
            thrmgr_timer_create(on.native_handle(), delay.count(), period_ms(period),
                                std::remove_pointer_t<decltype(kept)>::template call<void>, kept,
                                &handle_),
            "thrmgr_timer_create");
    }

    /** A `delay` of thrmgr::forever disarms it. False if the strand has shut down. */
    bool set(millis delay, millis period = forever) const {
        return detail::still_open(thrmgr_timer_set(handle_, delay.count(), period_ms(period)),
                                  "thrmgr_timer_set");
    }

private:
    static int period_ms(millis period) {
        return period.count() == THRMGR_FOREVER ? 0 : period.count();
    }
};

} // namespace v1
} // namespace thrmgr

#endif
