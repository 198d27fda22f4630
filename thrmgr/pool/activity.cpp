#include "pool/activity.hpp"

#include <cstdlib>
#include <cstring>
#include <utility>

#include "sys/parking.hpp"

namespace thrmgr {

using sys::Guard;

namespace {

template <std::size_t kSize>
void copy_text(std::array<char, kSize> &to, const char *text) {
    // memccpy reads no further than the terminator, and copies in one pass.
    if (memccpy(to.data(), text != nullptr ? text : "", '\0', kSize - 1) == nullptr)
        to.back() = '\0';
}

} // namespace

void Activity::show(Label &label) {
    if (label_ == &label) return;
    label.command[0] = label.file[0] = '\0';
    label.since = state_.load(std::memory_order_relaxed);
    label.engine = nullptr;
    label.engine_pins = 0;
    label_ = &label;
}

void Activity::begin_labelled(Label &label, const char *name) {
    const Guard guard(lock_);
    show(label);
    copy_text(label.command, name);
}

void Activity::end_labelled(Label *outer) {
    drop_engine();
    const Guard guard(lock_);
    label_ = outer;
}

void Activity::set_task(Label &label, const char *file, const char *command) {
    const Guard guard(lock_);
    show(label);
    copy_text(label.file, file);
    if (command == nullptr) return;
    copy_text(label.command, command);
    label.since = sys::coarse_now();
}

void Activity::set_engine(Label &label, const cl_engine *engine) {
    if (label_ == &label && label.engine == engine) return;
    drop_engine();
    const Guard guard(lock_);
    show(label);
    label.engine = engine;
}

// With the engine hidden no new pin is taken, so a stream of reports cannot hold the job for ever.
void Activity::drop_engine() {
    if (label_ == nullptr || label_->engine == nullptr) return;
    const auto hide_and_check = [this] {
        const Guard guard(lock_);
        label_->engine = nullptr;
        return label_->engine_pins == 0;
    };
    if (!hide_and_check()) sys::park_until(label_, hide_and_check);
}

Activity::View Activity::view() {
    const Guard guard(lock_);
    if (label_ != nullptr) return {true, label_->since, *label_};
    const sys::Nanos state = state_.load(std::memory_order_relaxed);
    return {state > 0, std::abs(state), {}};
}

Activity::EnginePin::EnginePin(Activity &activity) : activity_(activity) {
    const Guard guard(activity_.lock_);
    if (activity_.label_ == nullptr || activity_.label_->engine == nullptr) return;
    label_ = activity_.label_;
    engine_ = label_->engine;
    ++label_->engine_pins;
}

Activity::EnginePin::EnginePin(EnginePin &&other) noexcept
    : activity_(other.activity_),
      label_(std::exchange(other.label_, nullptr)),
      engine_(other.engine_) {}

Activity::EnginePin::~EnginePin() {
    if (label_ == nullptr) return;
    {
        const Guard guard(activity_.lock_);
        --label_->engine_pins;
    }
    sys::Parking::wake(label_);
}

} // namespace thrmgr
