#include "events/reactor.hpp"

namespace thrmgr {

namespace {

// Those of parent processes. Stale sources still point to them, and this keeps them from being
// leaks.
constinit Reactor *left_behind = nullptr;

} // namespace

Reactor *Reactor::of(Pool &pool) {
    if (Service *existing = pool.installed_service()) return static_cast<Reactor *>(existing);
    auto *fresh = new Reactor(pool);
    if (fresh == nullptr) return nullptr;
    Service &installed = pool.install(*fresh);
    if (&installed != fresh) delete fresh;
    return static_cast<Reactor *>(&installed);
}

// The strands are shut down, so only a call that is about to be refused can still have a source.
void Reactor::dismiss() {
    thread.stop();
    io.report_loss(); // an exiting thread logs nothing, since the hook might wait for its join
}

// The epoll instance is shared with the parent, so the child must only close it, and takes no lock.
void Reactor::abandon_after_fork() {
    io.poller.close();
    left_behind_ = std::exchange(left_behind, this);
}

void Reactor::poll(const Arrivals &until) {
    if (!thread.begin_worker_poll()) return;
    io.poll_as_worker(until);
    thread.end_worker_poll();
}

} // namespace thrmgr
