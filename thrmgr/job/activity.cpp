#include "job/activity.hpp"

#include <cstdlib>
#include <cstring>
#include <utility>

#include "sys/escape.hpp"

namespace thrmgr {

using sys::Guard;

namespace {

// `cut` picks the part to keep of a text that does not fit.
template <std::size_t kSize>
void copy_text(std::array<char, kSize> &to, const char *text,
               std::string_view (*cut)(std::string_view, std::size_t)) {
    if (text == nullptr) text = "";
    // memccpy reads no further than the terminator, and copies in one pass.
    if (memccpy(to.data(), text, '\0', kSize) == nullptr)
        *std::ranges::copy(cut(text, kSize - 1), to.begin()).out = '\0';
}

} // namespace

void Activity::show_blank(Label &label) {
    label.command[0] = label.file[0] = '\0';
    label.since = state_.load(std::memory_order_relaxed);
    label.engine = nullptr;
    label.engine_pins = 0;
    label_ = &label;
}

void Activity::begin_labelled(Label &label, const char *name, sys::Nanos started) {
    const Guard guard(lock_);
    state_.store(started, std::memory_order_relaxed);
    show_blank(label);
    copy_text(label.command, name, sys::start_of);
}

void Activity::end_labelled(Saved saved) {
    drop_engine();
    const Guard guard(lock_);
    label_ = saved.label;
    state_.store(saved.state != 0 ? saved.state : -sys::coarse_now(), std::memory_order_relaxed);
}

void Activity::set_task(Label &label, const char *file, const char *command) {
    const Guard guard(lock_);
    if (label_ != &label) show_blank(label);
    copy_text(label.file, file, sys::end_of);
    if (command == nullptr) return;
    copy_text(label.command, command, sys::start_of);
    label.since = sys::coarse_now();
}

void Activity::set_engine(Label &label, const cl_engine *engine) {
    if (label_ == &label && label.engine == engine) return;
    drop_engine();
    const Guard guard(lock_);
    if (label_ != &label) show_blank(label);
    label.engine = engine;
}

// With the engine hidden no new pin is taken, so a stream of reports cannot hold the job for ever.
void Activity::drop_engine() {
    if (!names_engine()) return;
    const auto hide_and_check = [this] {
        const Guard guard(lock_);
        label_->engine = nullptr;
        return label_->engine_pins == 0;
    };
    while (!hide_and_check()) unpinned_.park_until(sys::kNever);
}

Activity::View Activity::view_locked() const {
    const sys::Nanos state = job_started();
    if (label_ != nullptr && state > 0) return {true, label_->since, state, *label_};
    return {state > 0, std::abs(state), state, {}};
}

Activity::View Activity::view() {
    const Guard guard(lock_);
    return view_locked();
}

std::optional<Activity::View> Activity::claim_overdue(sys::Nanos started_by) {
    const Guard guard(lock_);
    const View seen = view_locked();
    if (!seen.busy || seen.job_started > started_by) return std::nullopt;
    // Jobs that started after the innermost one have ended.
    for (sys::Nanos &start : claimed_) start = start > seen.job_started ? 0 : start;
    if (std::ranges::count(claimed_, seen.job_started) != 0) return std::nullopt;
    *std::ranges::min_element(claimed_) = seen.job_started;
    return seen;
}

Activity::EnginePin::EnginePin(Activity &activity) : activity_(activity) {
    const Guard guard(activity_.lock_);
    if (!activity_.names_engine()) return;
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
    const Guard guard(activity_.lock_); // after the unlock, the worker may exit
    if (--label_->engine_pins == 0) activity_.unpinned_.raise();
}

} // namespace thrmgr
