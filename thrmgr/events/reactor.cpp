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

bool Reactor::enrol_if_running() {
    const Guard guard(alarm_lock);
    if (running_) ++enrolled_;
    return running_;
}

int Reactor::enrol() {
    if (enrol_if_running()) return 0;
    const Guard starting(start_mutex_);
    return enrol_if_running() ? 0 : start();
}

int Reactor::start() {
    thread_.join(); // it has retired, and has nothing left to do but close the poller and exit
    {
        const Guard guard(alarm_lock);
        wakes_at_ = sys::kNever;
    }
    int error = collector.poller.open();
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
        collector.poller.close();
        return error;
    }
    pool_.retain(); // the thread stays at least until this enrolment ends
    const Guard guard(alarm_lock);
    running_ = true;
    ++enrolled_;
    return 0;
}

void Reactor::withdraw(EventSource &source) {
    const Guard guard(alarm_lock);
    if (std::exchange(source.has_ended, true)) return;
    wheel_.remove(source);
    if (--enrolled_ != 0) return;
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
        const Guard guard(alarm_lock);
        if (enrolled_ != 0) return;
        retires_at_ = 0;
        if (running_) wake_by(0);
    }
    if (server_.load() != &ThreadContext::self())
        thread_.join(); // the log hook may destroy the pool there
}

// The epoll instance is shared with the parent, so the child must only close it. Stale sources
// still point here.
void Reactor::abandon_after_fork() {
    collector.poller.close();
    left_behind_ = std::exchange(left_behind, this);
}

void Reactor::set_alarm(EventSource &source, Nanos time) {
    if (time == sys::kNever) return wheel_.remove(source);
    wheel_.set(source, time);
    wake_by(time);
}

void Reactor::wake_by(Nanos time) {
    // An alarm that is long overdue may have lost its descriptor, which setting it again finds out.
    if (time >= wakes_at_ && wakes_at_ > sys::coarse_now() - kOverdue) return;
    wakes_at_ = std::min(time, wakes_at_);
    collector.interrupt_at(wakes_at_);
}

void Reactor::serve(bool cancellable) {
    server_.store(&ThreadContext::self());
    do {
        report_loss();
    } while (!take_turn(cancellable) || ring_alarms());
    collector.poller.close();
    server_.store(nullptr);
    pool_.release();
}

void Reactor::report_loss() {
    if (!collector.poller.take_loss()) return;
    sys::log(THRMGR_LOG_ERROR,
             "the program has closed descriptors of a pool's events thread: "
             "its timers carry on, but earlier watches may report nothing more");
}

// Returns whether it is time for the alarms.
bool Reactor::take_turn(bool cancellable) {
    const auto alarm_time = [this] {
        const Guard guard(alarm_lock);
        return wakes_at_;
    };
    if (collector.take_relief()) {
        collector.nap(alarm_time());
    } else if (!collector.rest(alarm_time())) {
        return collector.await_reports(cancellable);
    }
    return alarm_time() <= sys::now();
}

// The worker is not enrolled, since polling is no reason to put off the thread's retirement.
void Reactor::poll(const Arrivals &until) {
    {
        const Guard guard(alarm_lock);
        if (enrolled_ == 0 || std::exchange(relieved_, true)) return;
    }
    collector.relieve(until);
    const Guard guard(alarm_lock);
    relieved_ = false;
}

// Returns false once the thread is to exit. A source in the wheel has not ended, so its owner still
// holds it, and it can be held here.
bool Reactor::ring_alarms() {
    const Nanos now = sys::now();
    for (int steps = 0;; ++steps) {
        sys::Ref<EventSource> due;
        {
            const Guard guard(alarm_lock);
            if (relieved_) retires_at_ = now + kLinger;
            running_ = enrolled_ != 0 || retires_at_ > now;
            if (!running_) return false;
            const Nanos next = enrolled_ == 0 ? retires_at_ : wheel_.earliest();
            if (next > now || steps == kStepsPerTurn) {
                wakes_at_ = next;
                collector.poller.set_alarm(next);
                return true;
            }
            TimerWheel::Alarm *alarm = wheel_.advance();
            if (alarm == nullptr) continue;
            due = sys::Ref<EventSource>(static_cast<EventSource &>(*alarm));
        }
        due->post();
    }
}

} // namespace thrmgr
