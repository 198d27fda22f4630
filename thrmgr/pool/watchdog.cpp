#include "pool/watchdog.hpp"

#include <algorithm>
#include <new>

#include "pool/pool.hpp"

namespace thrmgr {

// Its thread and its Watchdog each own it, and the last to let go frees it.
class Watchdog::Watch {
public:
    Watch(Pool &pool, Nanos limit, thrmgr_watchdog_fn report, void *arg)
        // A job's start is read from the coarse clock, which may be a tick behind.
        : pool_(pool), limit_(limit + sys::coarse_tick()), report_(report), arg_(arg) {}

    bool start() {
        return thread_.start(thread_main, this, pool_->settings().config.stack_size) == 0;
    }

    // Reports begin only now, so that one which replaces the watch finds it in place.
    void arm() { advance(State::armed); }

    void stop(bool wait) {
        advance(State::stopped);
        wait && !thread_.is_this_thread() ? thread_.join() : thread_.detach();
        release();
    }

    void retain() { owners_.fetch_add(1, std::memory_order_relaxed); }
    void release() {
        if (owners_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
    }

private:
    enum class State { waiting, armed, stopped };

    void advance(State state) {
        State seen = State::waiting;
        while (seen < state && !state_.compare_exchange_weak(seen, state)) {
        }
        sys::Parking::wake(this);
    }

    static void *thread_main(void *arg) {
        auto *watch = static_cast<Watch *>(arg);
        watch->patrol();
        watch->release();
        return nullptr;
    }

    void patrol() noexcept {
        pool_->settings().thread.adopt();
        sys::name_this_thread("thrmgr watchdog");
        sys::Parking parking(this);
        for (State state{}; (state = state_.load()) != State::stopped;) {
            Nanos next_look = sys::kNever;
            if (state != State::armed || !report_one(next_look)) parking.sleep_until(next_look);
        }
    }

    // One at a time, so that it needs no memory and holds no lock during the report.
    bool report_one(Nanos &next_look) {
        const Nanos now = sys::now();
        next_look = now + limit_;
        std::optional<Activity::View> overdue;
        pool_->workforce().for_each_activity([&](Activity &activity) {
            if (!overdue) overdue = activity.claim_overdue(now - limit_);
            const Nanos started = activity.job_started();
            if (started > now - limit_) next_look = std::min(next_look, started + limit_);
        });
        if (!overdue) return false;
        report_(arg_, overdue->label.command.data(), overdue->label.file.data(),
                static_cast<std::uint64_t>((now - overdue->job_started) / sys::kMillisecond));
        return true;
    }

    const Pool::Reference pool_;
    const Nanos limit_;
    const thrmgr_watchdog_fn report_;
    void *const arg_;
    sys::Thread thread_;
    Atomic<State> state_{State::waiting};
    Atomic<int> owners_{2};
};

int Watchdog::start(Nanos limit, thrmgr_watchdog_fn report, void *arg) {
    auto *watch = new (std::nothrow) Watch(pool_, limit, report, arg);
    if (watch == nullptr) return ENOMEM;
    if (!watch->start()) {
        delete watch;
        return kNoThread;
    }
    watch->retain(); // another thread may replace it at once
    retire(watch_.exchange(watch, std::memory_order_acq_rel), true);
    watch->arm();
    watch->release();
    return 0;
}

void Watchdog::retire(Watch *watch, bool wait) {
    if (watch != nullptr) watch->stop(wait);
}

void Watchdog::abandon_after_fork() { delete watch_.exchange(nullptr, std::memory_order_relaxed); }

} // namespace thrmgr
