/**
 * @file regular.hpp
 * @brief Regular jobs.
 */
#ifndef THRMGR_REGULAR_HPP
#define THRMGR_REGULAR_HPP

#include <thrmgr/pool.hpp>

namespace thrmgr {
inline namespace v1 {

/** A job that runs again and again. The destructor stops it, and waits for it to end. */
class regular : public detail::owner<thrmgr_regular_t, thrmgr_regular_stop> {
public:
    /** Called once each, before the first round and after the last. Either may be empty. */
    struct hooks {
        std::function<void()> on_start;
        std::function<void()> on_stop;
    };

    regular() = default;

    /** Calls `function(args...)` at once, and then every `period`; thrmgr::forever is only when
     * woken. */
    template <typename Function, typename... Args,
              typename = std::enable_if_t<!std::is_convertible_v<Function, hooks>>>
    regular(const pool &workers, const std::string &name, millis period, Function &&function,
            Args &&...args)
        : regular(workers, name, period, hooks(), std::forward<Function>(function),
                  std::forward<Args>(args)...) {}

    template <typename... Call>
    regular(const pool &workers, const std::string &name, millis period, hooks around,
            Call &&...call) {
        using job = rounds<decltype(detail::bind(std::forward<Call>(call)...))>;
        auto *made = new job{detail::bind(std::forward<Call>(call)...), std::move(around)};
        const thrmgr_regular_config_t config = job::config(made, name, period);
        const int error = thrmgr_regular_start(workers.native_handle(), &config, &handle_);
        if (error != 0) delete made;
        detail::check(error, "thrmgr_regular_start");
    }

    /** Brings the next round forward. */
    void wake() const noexcept { thrmgr_regular_wake(handle_); }

private:
    // The stop hook frees it, since a job that stops itself outlives its owner.
    template <typename Function>
    struct rounds {
        static thrmgr_regular_config_t config(rounds *self, const std::string &name,
                                              millis period) {
            thrmgr_regular_config_t made = THRMGR_REGULAR_CONFIG_INIT;
            made.name = name.empty() ? nullptr : name.c_str();
            made.on_start = [](void *arg) { call(static_cast<rounds *>(arg)->around.on_start); };
            made.run = [](void *arg) { static_cast<rounds *>(arg)->function(); };
            made.on_stop = [](void *arg) {
                call(std::unique_ptr<rounds>(static_cast<rounds *>(arg))->around.on_stop);
            };
            made.arg = self;
            made.period_ms = period.count();
            return made;
        }

        static void call(const std::function<void()> &hook) {
            if (hook) hook();
        }

        Function function;
        hooks around;
    };
};

} // namespace v1
} // namespace thrmgr

#endif
