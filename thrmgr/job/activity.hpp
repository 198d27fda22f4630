// What a worker is doing, as statistics show it.
#pragma once

#include <thrmgr/classic.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>

#include "sys/futex_flags.hpp"
#include "sys/lock.hpp"

namespace thrmgr {

// What a job has said about itself. It lives in the job's scope, and is filled only if used.
struct Label {
    std::array<char, THRMGR_COMMAND_LIMIT + 1> command;
    std::array<char, THRMGR_FILENAME_LIMIT + 1> file;
    sys::Nanos since; // when the command was set
    const cl_engine *engine;
    int engine_pins;
};

// Only its worker writes to it. A job without a label costs one store and no lock.
class Activity {
public:
    struct View {
        bool busy = false;
        sys::Nanos since = 0;
        sys::Nanos job_started = 0;
        Label label{};
    };

    // What a nested job hides, and puts back.
    struct Saved {
        Label *label;
        sys::Nanos state;
    };

    // It also hides the label, if there is one.
    void rest(sys::Nanos now) { state_.store(-now, std::memory_order_relaxed); }

    // A nested job's start is made later than its parent's, so that the start identifies a job.
    Saved begin(Label &label, const char *name, sys::Nanos now, bool nested) {
        const Saved saved{label_, nested ? state_.load(std::memory_order_relaxed) : 0};
        const sys::Nanos started = std::max(now, saved.state + 1);
        if (name != nullptr || label_ != nullptr) [[unlikely]] {
            begin_labelled(label, name, started);
        } else {
            state_.store(started, std::memory_order_relaxed);
        }
        return saved;
    }

    void end(Saved saved) {
        if (label_ != saved.label) [[unlikely]] {
            end_labelled(saved);
        } else {
            // Idle at once, or a worker that is preempted between jobs would look overdue. If no
            // job follows, rest corrects the time.
            state_.store(saved.state != 0 ? saved.state : -std::abs(job_started()),
                         std::memory_order_relaxed);
        }
    }

    // `label` is the one that the innermost begin was given.
    void set_task(Label &label, const char *file, const char *command);
    void set_engine(Label &label, const cl_engine *engine);

    // Any thread.
    [[nodiscard]] View view();

    // Of the innermost job; not positive if there is none.
    [[nodiscard]] sys::Nanos job_started() const { return state_.load(std::memory_order_relaxed); }

    // Gives the innermost job if it started by that time, but only once.
    std::optional<View> claim_overdue(sys::Nanos started_by);

    // Keeps a job from ending, or changing its engine, while the host measures that engine.
    class EnginePin {
    public:
        explicit EnginePin(Activity &activity);
        EnginePin(EnginePin &&other) noexcept;
        ~EnginePin();
        EnginePin &operator=(EnginePin &&) = delete;

        // Null if the job names none.
        [[nodiscard]] const cl_engine *engine() const { return engine_; }

    private:
        Activity &activity_;
        Label *label_ = nullptr;
        const cl_engine *engine_ = nullptr;
    };

private:
    [[nodiscard]] bool names_engine() const {
        return label_ != nullptr && label_->engine != nullptr;
    }
    void begin_labelled(Label &label, const char *name, sys::Nanos started);
    void end_labelled(Saved saved);
    [[nodiscard]] View view_locked() const REQUIRES(lock_);
    void show_blank(Label &label) REQUIRES(lock_);
    void drop_engine();

    // Since when the worker has been busy, or, negated, idle.
    sys::Atomic<sys::Nanos> state_{0};
    sys::SpinLock lock_;
    sys::FutexFlags unpinned_;
    // The starts of overdue jobs. An outer job is seen again when its inner one ends.
    std::array<sys::Nanos, 16> claimed_ GUARDED_BY(lock_){};
    // It and its target change under the lock. The worker reads them without.
    Label *label_ = nullptr;
};

} // namespace thrmgr
