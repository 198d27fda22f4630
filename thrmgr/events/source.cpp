#include "events/source.hpp"

#include "events/reactor.hpp"
#include "events/strand.hpp"

namespace thrmgr {

namespace {

// Each try costs a failing pthread_create.
constexpr Nanos kRetryAfter = 10 * sys::kMillisecond;

} // namespace

Source::Source(Strand &strand) : strand_(strand) { strand_.hold(); }

Source::~Source() { strand_.let_go(); }

bool Source::is_stale() const { return strand_.is_stale(); }

void Source::let_go() {
    if (holds_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
}

int Source::attach() {
    int error = Reactor::enrol(reactor_);
    if (error == 0) {
        error = strand_.attach(*this);
        if (error != 0) Reactor::withdraw(*this);
    }
    if (error != 0) let_go();
    return error;
}

void Source::post() {
    if (strand_.post(*this) == 0) return;
    const Nanos time = sys::now() + kRetryAfter;
    const Guard guard(Reactor::alarm_lock);
    // An alarm that is set belongs to a later call of set, which has cancelled this post.
    if (!ended_ && !is_set()) Reactor::set_alarm(*this, time);
}

int Source::destroy() {
    if (is_stale()) return 0;
    const int result = strand_.detach(*this);
    strand_.end_reference();
    let_go();
    return result;
}

} // namespace thrmgr
