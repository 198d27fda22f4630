/**
 * @file future.hpp
 * @brief The result of a job that has yet to end.
 */
#ifndef THRMGR_FUTURE_HPP
#define THRMGR_FUTURE_HPP

#include <atomic>
#include <thrmgr/job.hpp>
#include <thrmgr/result.hpp>

namespace thrmgr {
inline namespace v1 {

namespace detail {

// What a job and its future share. Whichever of the two lets go second frees it.
template <typename T>
class shared_state {
public:
    virtual ~shared_state() = default;

    // Asked by the future, this tells whether the job has ended. The acquires pair with the other
    // side's let_go.
    [[nodiscard]] bool other_has_let_go() const noexcept {
        return one_has_let_go_.load(std::memory_order_acquire);
    }

    static void let_go(shared_state *state) noexcept {
        if (state->other_has_let_go() ||
            state->one_has_let_go_.exchange(true, std::memory_order_acq_rel)) {
            delete state;
        }
    }

    result<T> outcome;

private:
    std::atomic<bool> one_has_let_go_{false};
};

template <typename Function>
struct future_job final : shared_state<value_of<Function>> {
    future_job(Function &&given, const std::string &given_name)
        : function(std::move(given)), name(given_name) {}

    static void run(void *job) {
        const std::unique_ptr<future_job, thrmgr_fn> self(static_cast<future_job *>(job), end);
        self->outcome.capture(std::move(*self->function));
    }

    // The callable goes first, so that a ready future means that what it captured is destroyed.
    static void end(void *job) {
        auto *self = static_cast<future_job *>(job);
        self->function.reset();
        future_job::let_go(self);
    }

    std::optional<Function> function;
    job_name name;
};

} // namespace detail

/**
 * The result of thrmgr::pool::submit(). It may outlive the pool, and its destructor neither waits
 * nor cancels. The job is alone in a group, so a worker that waits for it runs it.
 */
template <typename T>
class future {
public:
    future() = default;

    /** False once it is moved from or read. The other members then throw `EINVAL`. */
    [[nodiscard]] bool valid() const noexcept { return state_ != nullptr; }

    /** False if the time runs out first. Throws `EDEADLK` if the wait could never end. */
    bool wait(millis timeout = forever) const {
        check_valid();
        return state_->other_has_let_go() ||
               detail::in_time(thrmgr_group_wait(group_.get(), timeout.count()), "thrmgr::future");
    }

    /** Waits, and then is as thrmgr::result::get(). A future can be read once. */
    T get() {
        wait();
        const future read = std::move(*this);
        return read.state_->outcome.get();
    }

    /** Drops the job if it is queued. If it is running, it sees thrmgr::cancelled(). */
    void cancel() const {
        check_valid();
        thrmgr_group_terminate(group_.get());
    }

private:
    friend class pool;

    struct letting_go {
        void operator()(jobgroup_t *own) const noexcept { thrmgr_group_release(own); }
        void operator()(detail::shared_state<T> *state) const noexcept { state->let_go(state); }
    };

    template <typename Function>
    future(threadpool_t *target, const detail::job_settings &how, Function function)
        : group_(detail::new_group()) {
        detail::check(how.group != nullptr ? EINVAL : 0, "thrmgr: a future's job takes no group");
        using job = detail::future_job<Function>;
        auto made = std::make_unique<job>(std::move(function), how.name);
        const thrmgr_job_t plain{job::run,     made.get(), job::end, made->name.c_str(),
                                 group_.get(), how.lane,   0};
        detail::check(thrmgr_submit(target, &plain, how.timeout.count()), "thrmgr: submit");
        state_.reset(made.release());
    }

    // Not through detail::check. Where that is not inlined, the compiler takes it to return for an
    // empty future, and warns of the null state that the caller would then read.
    void check_valid() const {
        if (!valid()) detail::fail(EINVAL, "thrmgr: the future is empty");
    }

    std::unique_ptr<jobgroup_t, letting_go> group_;
    std::unique_ptr<detail::shared_state<T>, letting_go> state_;
};

} // namespace v1
} // namespace thrmgr

#endif
