#include "events/reactor.hpp"

#include <algorithm>
#include <memory>

#include "pool/pool.hpp"
#include "sys/hooks.hpp"
#include "sys/restart.hpp"

namespace thrmgr {

namespace {

// A program that has one short-lived timer at a time must not start a thread for each.
constexpr Nanos kLinger = sys::kSecond;
constexpr Nanos kOverdue = 20 * sys::kMillisecond;
// Descriptors get a turn after this many steps of the wheel.
constexpr int kStepsPerTurn = 256;

// Those of parent processes, which are kept for the reason that their clients are.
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

bool Reactor::add_source_if_running() {
    const Guard guard(timer_lock);
    if (running_) ++sources_;
    return running_;
}

int Reactor::add_source() {
    if (add_source_if_running()) return 0;
    const Guard starting(start_mutex_);
    return add_source_if_running() ? 0 : start();
}

int Reactor::start() {
    thread_.join(); // it has retired, and has nothing left to do but close the poller and exit
    {
        const Guard guard(timer_lock);
        wakes_at_ = sys::kNever;
    }
    int error = io.poller.open();
    if (error != 0 && error != ENOMEM) error = EMFILE;
    const auto thread_main = [](void *self) -> void * {
        static_cast<Reactor *>(self)->pool_.settings.thread.adopt();
        sys::name_this_thread("thrmgr-events");
        sys::run_with_restarts(
            [](void *reactor, bool cancellable) {
                static_cast<Reactor *>(reactor)->serve(cancellable);
            },
            self);
        return nullptr;
    };
    if (error == 0 && thread_.start(thread_main, this, 0) != 0) error = kNoThread;
    if (error != 0) {
        io.poller.close();
        return error;
    }
    pool_.retain(); // the thread stays at least until this source ends
    const Guard guard(timer_lock);
    running_ = true;
    ++sources_;
    return 0;
}

void Reactor::remove_source(EventSource &source) {
    const Guard guard(timer_lock);
    if (std::exchange(source.has_ended, true)) return;
    wheel_.remove(source);
    if (--sources_ != 0) return;
    retires_at_ = sys::coarse_now() + kLinger;
    wake_by(retires_at_);
}

// The workers are gone and the strands shut down. Only a call that is about to be refused can still
// hold the thread, which then retires by itself.
void Reactor::dismiss() {
    stop_thread();
    report_loss(); // a thread on its way out logs nothing, since the hook might wait for its join
}

void Reactor::stop_thread() {
    const Guard starting(start_mutex_);
    {
        const Guard guard(timer_lock);
        if (sources_ != 0) return;
        retires_at_ = 0;
        if (running_) wake_by(0);
    }
    if (server_.load() != &ThreadContext::self())
        thread_.join(); // the log hook may destroy the pool there
}

// The epoll instance is shared with the parent, so the child must only close it. Stale sources
// still point here.
void Reactor::abandon_after_fork() {
    io.poller.close();
    left_behind_ = std::exchange(left_behind, this);
}

void Reactor::schedule(EventSource &source, Nanos time) {
    if (time == sys::kNever) return wheel_.remove(source);
    wheel_.set(source, time);
    wake_by(time);
}

void Reactor::wake_by(Nanos time) {
    // An alarm that is long overdue may have lost its descriptor, which setting it again finds out.
    if (time >= wakes_at_ && wakes_at_ > sys::coarse_now() - kOverdue) return;
    wakes_at_ = std::min(time, wakes_at_);
    io.interrupt_at(wakes_at_);
}

void Reactor::serve(bool cancellable) {
    server_.store(&ThreadContext::self());
    do {
        report_loss();
    } while (!take_turn(cancellable) || post_due());
    io.poller.close();
    server_.store(nullptr);
    pool_.release();
}

void Reactor::report_loss() {
    if (!io.poller.take_loss()) return;
    sys::log(THRMGR_LOG_ERROR,
             "the program has closed descriptors of a pool's events thread: "
             "its timers carry on, but earlier watches may report nothing more");
}

// Returns whether it is time for the alarms.
bool Reactor::take_turn(bool cancellable) {
    const auto deadline = [this] {
        const Guard guard(timer_lock);
        return wakes_at_;
    };
    if (io.take_worker_polled()) {
        io.park_briefly(deadline());
    } else if (!io.park_if_no_watches(deadline())) {
        return io.wait_for_events(cancellable);
    }
    return deadline() <= sys::now();
}

// The worker is not added, since polling is no reason to put off the thread's retirement.
void Reactor::poll(const Arrivals &until) {
    {
        const Guard guard(timer_lock);
        if (sources_ == 0 || std::exchange(is_worker_polling_, true)) return;
    }
    io.poll_as_worker(until);
    const Guard guard(timer_lock);
    is_worker_polling_ = false;
}

// Returns false once the thread is to exit. A source in the wheel has not ended, so its owner still
// holds it, and it can be held here.
bool Reactor::post_due() {
    const Nanos now = sys::now();
    for (int steps = 0;; ++steps) {
        sys::Ref<EventSource> due;
        {
            const Guard guard(timer_lock);
            if (is_worker_polling_) retires_at_ = now + kLinger;
            running_ = sources_ != 0 || retires_at_ > now;
            if (!running_) return false;
            const Nanos next = sources_ == 0 ? retires_at_ : wheel_.earliest();
            if (next > now || steps == kStepsPerTurn) {
                wakes_at_ = next;
                io.poller.set_deadline(next);
                return true;
            }
            TimerWheel::Entry *alarm = wheel_.advance();
            if (alarm == nullptr) continue;
            due = sys::Ref<EventSource>(static_cast<EventSource &>(*alarm));
        }
        due->post();
    }
}

} // namespace thrmgr
