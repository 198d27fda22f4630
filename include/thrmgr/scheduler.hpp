/**
 * @file scheduler.hpp
 * @brief Schedulers.
 */
#ifndef THRMGR_SCHEDULER_HPP
#define THRMGR_SCHEDULER_HPP

#include <cstdint>
#include <thrmgr/pool.hpp>

namespace thrmgr {
inline namespace v1 {

/**
 * Work on a pool, with completions on your own thread. The destructor cancels the requests and
 * delivers their completions. Where it cannot wait, as in the scheduler's own work, they are
 * delivered after it has returned: see thrmgr_scheduler_release().
 */
class scheduler : public detail::owner<thrmgr_scheduler_t, thrmgr_scheduler_release> {
public:
    enum class stage { queued, running, ended };

    scheduler() = default;

    explicit scheduler(const pool &workers) {
        detail::check(thrmgr_scheduler_create(workers.native_handle(), &handle_),
                      "thrmgr_scheduler_create");
    }

    /** Runs `work()` on a worker, and then `done` with its thrmgr::result. Returns an id. */
    template <typename Work, typename Done>
    std::uint64_t request(Work work, Done done) const {
        return request(options(), std::move(work), std::move(done));
    }

    template <typename Work, typename Done>
    std::uint64_t request(const options &how, Work work, Done done) const {
        const detail::job_settings &settings = how.settings();
        detail::check(settings.group != nullptr ? EINVAL : 0, "thrmgr: a request takes no group");
        using pending = pending_request<Work, Done>;
        auto *made =
            new pending{std::move(work), std::move(done), detail::job_name(settings.name), {}};
        const thrmgr_request_t plain{pending::run,       pending::complete, made,
                                     made->name.c_str(), settings.priority, 0};
        std::uint64_t id = 0;
        const int error = thrmgr_scheduler_request(handle_, &plain, settings.timeout.count(), &id);
        if (error != 0) delete made;
        detail::check(error, "thrmgr_scheduler_request");
        return id;
    }

    /** Tells where it found the request. Queued work is dropped, and running work is asked to stop.
     */
    stage cancel(std::uint64_t id) const {
        const int error = thrmgr_scheduler_cancel(handle_, id);
        if (error == EBUSY) return stage::running;
        if (error == ENOENT) return stage::ended;
        detail::check(error, "thrmgr_scheduler_cancel");
        return stage::queued;
    }

    /** Delivers completions until no request is outstanding, or until stop(). */
    void run() const { detail::check(thrmgr_scheduler_run(handle_), "thrmgr_scheduler_run"); }

    /** Async-signal-safe. */
    void stop() const noexcept { thrmgr_scheduler_stop(handle_); }

    /** Readable while completions wait for poll(). */
    [[nodiscard]] int fd() const {
        const int descriptor = thrmgr_scheduler_fd(handle_);
        detail::check(descriptor < 0 ? errno : 0, "thrmgr_scheduler_fd");
        return descriptor;
    }

    std::size_t poll() const { return thrmgr_scheduler_poll(handle_); }

private:
    template <typename Work, typename Done>
    struct pending_request {
        static void run(void *arg) {
            auto *self = static_cast<pending_request *>(arg);
            self->outcome.capture(std::move(self->work));
        }

        static void complete(void *arg, int /*status*/) {
            const std::unique_ptr<pending_request> self(static_cast<pending_request *>(arg));
            std::move(self->done)(std::move(self->outcome));
        }

        Work work;
        Done done;
        detail::job_name name;
        result<detail::value_of<Work>> outcome;
    };
};

} // namespace v1
} // namespace thrmgr

#endif
