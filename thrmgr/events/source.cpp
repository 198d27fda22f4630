#include "events/source.hpp"

#include "events/reactor.hpp"
#include "events/strand.hpp"

namespace thrmgr {

namespace {

// Each try costs a failing pthread_create.
constexpr Nanos kRetryAfter = 10 * sys::kMillisecond;

} // namespace

Source::~Source() {
    if (holds_strand_) strand_.let_go();
}

void Source::let_go() {
    if (has_one_hold() || holds_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
}

int Source::attach(Nanos alarm) {
    reactor_ = Reactor::of(strand_.pool());
    int error = reactor_ != nullptr ? strand_.attach(*this, alarm) : ENOMEM;
    if (error == Reactor::kNotRunning) {
        error = reactor_->hold();
        if (error == 0) {
            error = strand_.attach(*this, alarm);
            reactor_->let_go();
        }
    }
    if (error != 0) let_go();
    return error;
}

void Source::post() {
    if (strand_.post(*this) == 0) return;
    const Nanos time = sys::now() + kRetryAfter;
    const Guard guard(reactor_->alarm_lock);
    // An alarm that is set belongs to a later call of set, which has cancelled this post.
    if (!ended_ && !is_set()) reactor_->set_alarm(*this, time);
}

int Source::detach(bool await_callback) {
    const Strand::Parting parting = strand_.abandon(*this);
    const int result = await_callback && parting.is_running ? strand_.wait_for_callback(*this) : 0;
    if (parting.was_last) strand_.release();
    let_go();
    return result;
}

} // namespace thrmgr
