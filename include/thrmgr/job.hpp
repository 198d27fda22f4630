/**
 * @file job.hpp
 * @brief Turning a callable into a job.
 */
#ifndef THRMGR_JOB_HPP
#define THRMGR_JOB_HPP

#include <array>
#include <cstring>
#include <functional>
#include <memory>
#include <new>
#include <string>
#include <thrmgr/group.hpp>
#include <tuple>
#include <type_traits>

namespace thrmgr {
inline namespace v1 {

/** Has the calling job been asked to stop? */
inline bool cancelled() noexcept { return thrmgr_cancelled() != 0; }

namespace detail {

// What options hold.
struct job_settings {
    std::string name;
    jobgroup_t *group = nullptr;
    thrmgr_lane_t lane = THRMGR_SINGLE;
    int priority = 0;
    millis timeout = forever;
};

} // namespace detail

/** How to submit a job. A name or a group alone converts to it. */
class options {
public:
    options() = default;
    options(const char *name) { settings_.name = name != nullptr ? name : ""; }
    options(std::string name) { settings_.name = std::move(name); }
    options(const group &joined) { in(joined); }

    /** For thrmgr::pool::post() and try_post() only. */
    options &in(const group &joined) {
        settings_.group = joined.native_handle();
        return *this;
    }
    /** Only a pool has a bulk lane. */
    options &bulk() {
        settings_.lane = THRMGR_BULK;
        return *this;
    }
    /** Only a scheduler has priorities. */
    options &priority(int higher_first) {
        settings_.priority = higher_first;
        return *this;
    }
    /** How long to wait for room. The default is no limit. */
    options &timeout(millis limit) {
        settings_.timeout = limit;
        return *this;
    }

    [[nodiscard]] const detail::job_settings &settings() const noexcept { return settings_; }

private:
    detail::job_settings settings_;
};

namespace detail {

template <typename Function>
using unless_options = std::enable_if_t<!std::is_convertible_v<Function, options>>;

// A callable with copies of its arguments. Called as an rvalue, it gives them away.
template <typename Function, typename... Args>
struct bound {
    decltype(auto) operator()() & { return std::apply(function, args); }
    decltype(auto) operator()() && { return std::apply(std::move(function), std::move(args)); }

    Function function;
    std::tuple<Args...> args;
};

template <typename Function, typename... Args>
auto bind(Function &&function, Args &&...args) {
    if constexpr (sizeof...(Args) == 0) {
        return std::decay_t<Function>(std::forward<Function>(function));
    } else {
        return bound<std::decay_t<Function>, std::decay_t<Args>...>{
            std::forward<Function>(function),
            std::tuple<std::decay_t<Args>...>(std::forward<Args>(args)...)};
    }
}

// A job's own copy of its name. Most jobs have none, and pay one pointer for it.
class job_name {
public:
    explicit job_name(const std::string &name)
        : copy_(name.empty() ? nullptr : std::make_unique<std::string>(name)) {}
    [[nodiscard]] const char *c_str() const noexcept { return copy_ ? copy_->c_str() : nullptr; }

private:
    std::unique_ptr<std::string> copy_;
};

// A callable that travels in the job's argument itself, and so needs no allocation.
template <typename Function>
struct packed_job {
    static constexpr bool fits =
        std::is_trivially_copyable_v<Function> && sizeof(Function) <= sizeof(void *);

    static void *pack(const Function &function) {
        void *arg = nullptr;
        if constexpr (!std::is_empty_v<Function>)
            std::memcpy(&arg, std::addressof(function), sizeof function);
        return arg;
    }

    static void run(void *arg) {
        alignas(void *) std::array<unsigned char, sizeof arg> bytes;
        std::memcpy(bytes.data(), &arg, sizeof arg);
        std::move (*std::launder(reinterpret_cast<Function *>(bytes.data())))();
    }
};

template <typename Function>
struct boxed_job {
    static void run(void *box) {
        const std::unique_ptr<boxed_job> self(static_cast<boxed_job *>(box));
        std::move(self->function)();
    }
    static void drop(void *box) { delete static_cast<boxed_job *>(box); }

    Function function;
    job_name name;
};

// The ways to post a job, for a pool and a strand alike.
template <typename Handle, auto Release, auto Submit>
class executor : public owner<Handle, Release> {
public:
    /** Submits `function(args...)`, and blocks while there is no room. */
    template <typename Function, typename... Args, typename = unless_options<Function>>
    void post(Function &&function, Args &&...args) const {
        post(options(), std::forward<Function>(function), std::forward<Args>(args)...);
    }

    template <typename... Call>
    void post(const options &how, Call &&...call) const {
        check(offer(how.settings(), detail::bind(std::forward<Call>(call)...)), "thrmgr: post");
    }

    /** As post(), but a refusal is returned rather than thrown. */
    template <typename... Call>
    [[nodiscard]] std::error_code try_post(const options &how, Call &&...call) const {
        const int error = offer(how.settings(), detail::bind(std::forward<Call>(call)...));
        return error != 0 ? std::error_code(error, std::generic_category()) : std::error_code();
    }

private:
    template <typename Function>
    int offer(const job_settings &how, Function function) const {
        thrmgr_job_t job{nullptr, nullptr, nullptr, nullptr, how.group, how.lane, 0};
        if constexpr (packed_job<Function>::fits) {
            if (how.name.empty()) {
                job.run = packed_job<Function>::run;
                job.arg = packed_job<Function>::pack(function);
                return Submit(this->handle_, &job, how.timeout.count());
            }
        }
        using box = boxed_job<Function>;
        auto *made = new box{std::move(function), job_name(how.name)};
        job = {box::run, made, box::drop, made->name.c_str(), how.group, how.lane, 0};
        const int error = Submit(this->handle_, &job, how.timeout.count());
        if (error != 0) delete made;
        return error;
    }
};

} // namespace detail

} // namespace v1
} // namespace thrmgr

#endif
