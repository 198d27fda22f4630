#include "pool/watchdog.hpp"

#include <algorithm>
#include <optional>

#include "sys/futex_flags.hpp"
#include "sys/thread.hpp"

namespace thrmgr {

// Its thread and its Watchdog each have a reference.
class Watchdog::Monitor : public sys::RefCounted {
public:
    Monitor(Engine &pool, Nanos limit, thrmgr_watchdog_fn report, void *arg)
        : pool_(pool), limit_(limit), report_(report), arg_(arg) {}

    bool start() {
        return thread_.start(thread_main, this, pool_->settings.config.stack_size) == 0;
    }

    // Reports begin only now, so that one which replaces the monitor finds it in place.
    void arm() { advance(State::armed); }

    void stop(bool wait) {
        advance(State::stopped);
        wait && !thread_.is_this_thread() ? thread_.join() : thread_.detach();
        release();
    }

private:
    enum class State { waiting, armed, stopped };

    void advance(State state) {
        State seen = State::waiting;
        while (seen < state && !state_.compare_exchange_weak(seen, state)) {
        }
        wakeup_.raise();
    }

    static void *thread_main(void *arg) {
        auto *monitor = static_cast<Monitor *>(arg);
        monitor->patrol();
        monitor->release();
        return nullptr;
    }

    void patrol() noexcept {
        pool_->settings.thread.adopt();
        sys::name_this_thread("thrmgr watchdog");
        for (State state{}; (state = state_.load()) != State::stopped;) {
            Nanos next_look = sys::kNever;
            if (state != State::armed || !report_one(next_look)) wakeup_.park_until(next_look);
        }
    }

    // A job's start is read from the coarse clock, which may be behind by any amount. But a job
    // that is stamped before a reading of that clock had started when the reading was made.
    struct Reading {
        Nanos coarse = 0;
        Nanos made_by = 0;
    };
    static constexpr std::size_t kLooksPerLimit = 8;

    // Jobs with an earlier stamp than the result have run for the limit.
    Nanos overdue_before(Nanos &next_look) {
        const Nanos coarse = sys::coarse_now();
        const Nanos now = sys::now();
        const Nanos gap = std::max(limit_ / Nanos{kLooksPerLimit}, sys::kMillisecond);
        if (now >= readings_.front().made_by + gap) {
            std::shift_right(readings_.begin(), readings_.end(), 1);
            readings_.front() = {coarse, now};
        }
        next_look = readings_.front().made_by + gap;
        for (const Reading &reading : readings_) {
            if (reading.made_by <= now - limit_) return reading.coarse;
        }
        return 0;
    }

    // One at a time, so that it needs no memory and holds no lock during the report.
    bool report_one(Nanos &next_look) {
        const Nanos before = overdue_before(next_look);
        std::optional<Activity::View> overdue;
        pool_->workers.for_each_activity([&](Activity &activity) {
            if (!overdue) overdue = activity.claim_overdue(before - 1);
        });
        if (!overdue) return false;
        report_(
            arg_, overdue->label.command.data(), overdue->label.file.data(),
            static_cast<std::uint64_t>((sys::now() - overdue->job_started) / sys::kMillisecond));
        return true;
    }

    const sys::Ref<Engine> pool_;
    const Nanos limit_;
    const thrmgr_watchdog_fn report_;
    void *const arg_;
    std::array<Reading, kLooksPerLimit + 2> readings_{}; // newest first
    sys::Thread thread_;
    Atomic<State> state_{State::waiting};
    sys::FutexFlags wakeup_;
};

int Watchdog::start(Nanos limit, thrmgr_watchdog_fn report, void *arg) {
    auto *monitor = new Monitor(pool_, limit, report, arg);
    if (monitor == nullptr) return ENOMEM;
    monitor->retain();
    if (!monitor->start()) {
        delete monitor;
        return kNoThread;
    }
    const sys::Ref<Monitor> reference(*monitor); // another thread may replace it at once
    retire(monitor_.exchange(monitor, std::memory_order_acq_rel), true);
    monitor->arm();
    return 0;
}

void Watchdog::retire(Monitor *monitor, bool wait) {
    if (monitor != nullptr) monitor->stop(wait);
}

void Watchdog::abandon_after_fork() {
    delete monitor_.exchange(nullptr, std::memory_order_relaxed);
}

} // namespace thrmgr
