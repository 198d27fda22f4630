// What a worker is doing, as statistics show it.
#pragma once

#include <thrmgr/classic.h>

#include <array>

#include "sys/lock.hpp"

namespace thrmgr {

// What a job has said about itself. It lives in the job's frame, and is filled only if used.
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
        Label label{};
    };

    // What a nested job hides, and puts back.
    struct Saved {
        Label *label;
        sys::Nanos state;
    };

    void rest(sys::Nanos now) { state_.store(-now, std::memory_order_relaxed); }

    Saved begin(Label &label, const char *name) {
        const Saved saved{label_, state_.load(std::memory_order_relaxed)};
        state_.store(sys::coarse_now(), std::memory_order_relaxed);
        if (name != nullptr || label_ != nullptr) [[unlikely]]
            begin_labelled(label, name);
        return saved;
    }

    void end(Saved saved, bool nested) {
        if (label_ != saved.label) [[unlikely]]
            end_labelled(saved.label);
        if (nested) state_.store(saved.state, std::memory_order_relaxed);
    }

    // `label` is the one that the innermost begin was given.
    void set_task(Label &label, const char *file, const char *command);
    void set_engine(Label &label, const cl_engine *engine);

    // Any thread.
    [[nodiscard]] View view();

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
    void begin_labelled(Label &label, const char *name);
    void end_labelled(Label *outer);
    void show(Label &label) REQUIRES(lock_);
    void drop_engine();

    // Since when the worker has been busy, or, negated, idle.
    sys::Atomic<sys::Nanos> state_{0};
    sys::SpinLock lock_;
    Label *label_ =
        nullptr; // it and its target change under the lock; the worker reads them freely
};

} // namespace thrmgr
