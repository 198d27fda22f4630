#include "events/regular.hpp"

#include <algorithm>

namespace thrmgr {

Regular::Regular(Strand &strand, const thrmgr_regular_config_t &config)
    : Timer(strand, Node::Kind::round, config.run, config.arg),
      on_start_(config.on_start),
      on_stop_(config.on_stop),
      period_ms_(config.period_ms),
      handler_(*this, Node::Kind::handler, finish) {}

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
    strand->drop_handle();
    return error;
}

// Once the handler is registered, a close may run the hooks, and they may stop the job.
int Regular::begin() {
    const sys::Ref<Regular> self(*this);
    retain();
    int error = strand_->add_handler(handler_);
    if (error == 0) {
        make_due(std::max(period_ms_, 0));
        error = try_post();
    } else {
        handler_.dispose();
    }
    if (error != 0 && decided_.exchange(true, std::memory_order_relaxed)) error = 0;
    if (error != 0) destroy();
    return error;
}

void Regular::wake() {
    make_due(std::max(period_ms_, 0));
    post();
}

int Regular::stop() {
    strand_->shut_down();
    const int result = strand_->pool().wait_for(*strand_, {.node = &handler_, .may_help = true});
    detach(false);
    return result;
}

void Regular::on_end() {
    for (Node *node : {&callback_, &handler_})
        node->cancelled.store(true, std::memory_order_release);
}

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
void Regular::dispatch() {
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
    Regular &self = static_cast<Regular &>(*static_cast<Source *>(regular));
    if (self.ensure_started() && self.on_stop_ != nullptr) self.on_stop_(self.arg_);
}

} // namespace thrmgr
