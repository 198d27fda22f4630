/**
 * @file pool.hpp
 * @brief Pools and exclusive mode.
 */
#ifndef THRMGR_POOL_HPP
#define THRMGR_POOL_HPP

#include <thrmgr/future.hpp>

namespace thrmgr {
inline namespace v1 {

/**
 * A pool. The destructor drains it before it closes it, so the jobs that are left may post more.
 * Call close() first if they would do so for ever.
 */
class pool : public detail::executor<threadpool_t, thrmgr_destroy, thrmgr_submit> {
public:
    pool() : pool(0) {}

    /** A limit of 0 takes its default. */
    explicit pool(int max_threads, int queue_max = 0) : pool(limits(max_threads, queue_max)) {}

    explicit pool(const thrmgr_config_t &config) {
        detail::check(thrmgr_create(&config, &handle_), "thrmgr_create");
    }

    pool(pool &&) noexcept = default;
    pool &operator=(pool &&other) noexcept {
        if (this != &other) reset();
        is_shared_ = other.is_shared_;
        executor::operator=(std::move(other));
        return *this;
    }
    ~pool() { reset(); }

    void reset() noexcept {
        if (handle_ != nullptr && !is_shared_) thrmgr_drain(handle_, THRMGR_FOREVER);
        executor::reset();
    }

    /** As post(), and returns a thrmgr::future of the result. */
    template <typename Function, typename... Args, typename = detail::unless_options<Function>>
    [[nodiscard]] auto submit(Function &&function, Args &&...args) const {
        return submit(options(), std::forward<Function>(function), std::forward<Args>(args)...);
    }

    template <typename... Call>
    [[nodiscard]] auto submit(const options &how, Call &&...call) const {
        using value = detail::value_of<decltype(detail::bind(std::forward<Call>(call)...))>;
        return future<value>(handle_, how.settings(), detail::bind(std::forward<Call>(call)...));
    }

    /** Waits until nothing is queued or running. False if the time runs out first. */
    bool drain(millis timeout = forever) const {
        return detail::in_time(thrmgr_drain(handle_, timeout.count()), "thrmgr_drain");
    }

    void resize(int min_threads, int max_threads) const {
        detail::check(thrmgr_resize(handle_, min_threads, max_threads), "thrmgr_resize");
    }

    void close(thrmgr_close_t mode = THRMGR_FINISH) const {
        detail::check(thrmgr_close(handle_, mode), "thrmgr_close");
    }

    [[nodiscard]] thrmgr_stats_t stats() const {
        thrmgr_stats_t figures{};
        figures.size = sizeof figures;
        detail::check(thrmgr_get_stats(handle_, &figures), "thrmgr_get_stats");
        return figures;
    }

    /** The process-wide pool for blocking jobs. It ignores close and destruction. */
    static pool shared() { return pool(default_tag()); }

private:
    struct default_tag {};

    explicit pool(default_tag /*tag*/) : is_shared_(true) {
        handle_ = thrmgr_default();
        detail::check(handle_ != nullptr ? 0 : ENOMEM, "thrmgr_default");
    }

    static thrmgr_config_t limits(int max_threads, int queue_max) {
        thrmgr_config_t config = THRMGR_CONFIG_INIT;
        config.max_threads = max_threads;
        config.queue_max = queue_max;
        return config;
    }

    bool is_shared_ = false;
};

/** Holds a pool's exclusive mode for a scope. The pool must outlive it. */
class exclusive {
public:
    /** Throws if the mode is not had, and so also when the time runs out. */
    explicit exclusive(const pool &held, millis timeout = forever) : pool_(held.native_handle()) {
        detail::check(thrmgr_exclusive_begin(pool_, timeout.count()), "thrmgr_exclusive_begin");
    }
    ~exclusive() { thrmgr_exclusive_end(pool_); }
    exclusive(const exclusive &) = delete;
    exclusive &operator=(const exclusive &) = delete;

private:
    threadpool_t *pool_;
};

} // namespace v1
} // namespace thrmgr

#endif
