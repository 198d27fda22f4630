#include "events/regular.hpp"

#include <algorithm>
#include <memory>

#include "events/strand.hpp"

namespace thrmgr {

Regular::Regular(Strand &strand, const thrmgr_regular_config_t &config)
    : Timer(strand, config.run, config.arg),
      on_start_(config.on_start),
      on_stop_(config.on_stop),
      period_ms_(config.period_ms) {}

int Regular::start(Pool &pool, const thrmgr_regular_config_t &config, thrmgr_regular_t *&created) {
    // A quantum of one round lets other work in between rounds that run back to back.
    Strand *strand = nullptr;
    if (const int error = Strand::create(pool, {0, config.name, 1, 1}, strand)) return error;
    auto *regular = new Regular(*strand, config);
    int error = regular != nullptr ? regular->attach() : ENOMEM;
    if (error == 0) {
        created = reinterpret_cast<thrmgr_regular_t *>(regular);
        error = regular->begin();
    }
    if (error != 0) created = nullptr;
    strand->release();
    return error;
}

// Once the handler is registered, a close may run the hooks, and they may stop the job. So this
// call holds the job, as the handler does.
int Regular::begin() {
    hold();
    hold();
    int error = strand_.on_shutdown(finish, this);
    if (error == 0) {
        make_due(std::max(period_ms_, 0));
        error = strand_.post(*this);
    } else {
        let_go();
    }
    if (error != 0 && decided_.exchange(true, std::memory_order_relaxed)) error = 0;
    if (error != 0) destroy();
    let_go();
    return error;
}

void Regular::wake() {
    make_due(std::max(period_ms_, 0));
    post();
}

int Regular::stop() {
    strand_.shut_down();
    const int result = strand_.wait_for_handlers(*this);
    detach(false);
    return result;
}

// Pairs with the acquire in Caller::is_cancelled.
void Regular::on_end() { stopping_.store(true, std::memory_order_release); }

// False if the job was refused.
bool Regular::ensure_started() {
    if (started_) return true;
    if (decided_.exchange(true, std::memory_order_relaxed)) return false;
    started_ = true;
    if (on_start_ != nullptr) on_start_(arg_);
    return true;
}

// A wake that comes after expire makes the timer due again, and so is never lost. The next round
// is arranged before this one runs, so that pthread_exit in it does not end the job.
void Regular::dispatch(Frame &frame) {
    frame.stop = &stopping_;
    if (!started_) {
        post();
        // The periods count from the first round, however long the start has taken.
        if (ensure_started()) make_due(std::max(period_ms_, 0));
    } else if (expire()) {
        if (period_ms_ == 0) wake();
        run_(arg_);
    }
}

void Regular::finish(void *regular) {
    const auto let_go = [](Regular *held) { held->let_go(); };
    const std::unique_ptr<Regular, decltype(let_go)> self(static_cast<Regular *>(regular));
    Frame *frame = Caller::self().frame;
    self->frame_ = frame;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a handler runs in a frame
    frame->stop = &self->stopping_;
    if (self->ensure_started() && self->on_stop_ != nullptr) self->on_stop_(self->arg_);
    frame->stop = nullptr;
}

} // namespace thrmgr
