#include "events/reactor.hpp"

#include <memory>
#include <new>

#include "pool/pool.hpp"

namespace thrmgr {

namespace {

// A program that has one short-lived timer at a time must not start a thread for each.
constexpr Nanos kLinger = sys::kSecond;
// Descriptors get a turn after this many steps of the wheel.
constexpr int kStepsPerTurn = 256;

constinit TimerWheel wheel GUARDED_BY(Reactor::alarm_lock);
// With a source enrolled, `latest` is set and has not retired. Whoever clears it joins its thread.
constinit std::size_t enrolled GUARDED_BY(Reactor::alarm_lock) = 0;
constinit Reactor *latest GUARDED_BY(Reactor::alarm_lock) = nullptr;
// Those of parent processes, which are kept for the reason that their clients are.
constinit Reactor *left_behind = nullptr;

} // namespace

// Calls `then` with the reactor, under the alarm lock.
template <typename Then>
bool Reactor::enrol_if_running(Then then) {
    // Before the lock is first taken, so that no child finds it held.
    if (Service::installed.load(std::memory_order_relaxed) == nullptr) return false;
    const Guard guard(alarm_lock);
    if (latest == nullptr || latest->retired_) return false;
    ++enrolled;
    then(*latest);
    return true;
}

int Reactor::hold() {
    const Guard guard(Service::mutex);
    return enrol_if_running([](Reactor &) {}) ? 0 : start();
}

void Reactor::let_go() {
    const Guard guard(alarm_lock);
    end_enrolment();
}

bool Reactor::enrol(Source &source, Nanos alarm) {
    return enrol_if_running([&](Reactor &reactor) REQUIRES(alarm_lock) {
        source.collector_ = &reactor.collector_;
        set_alarm(source, alarm);
    });
}

int Reactor::start() {
    static constexpr Service kService{dismiss_if_unused, reset_after_fork, fetch_events};
    Service::installed.store(&kService, std::memory_order_relaxed);

    std::unique_ptr<Reactor> fresh(new (std::nothrow) Reactor);
    if (fresh == nullptr) return ENOMEM;
    if (const int error = fresh->collector_.poller.open()) return error == ENOMEM ? ENOMEM : EMFILE;
    const auto thread_main = [](void *self) -> void * {
        static_cast<Reactor *>(self)->serve();
        return nullptr;
    };
    if (fresh->thread_.start(thread_main, fresh.get(), 0) != 0) return kNoThread;

    std::unique_ptr<Reactor> retired;
    {
        const Guard guard(alarm_lock);
        retired.reset(std::exchange(latest, fresh.release()));
        ++enrolled;
    }
    // It retired by itself, so its thread has nothing left to do but exit.
    if (retired != nullptr) retired->thread_.join();
    return 0;
}

void Reactor::withdraw(Source &source) {
    const Guard guard(alarm_lock);
    source.ended_ = true;
    wheel.remove(source);
    end_enrolment();
}

void Reactor::end_enrolment() {
    if (--enrolled != 0) return;
    latest->retires_at_ = sys::coarse_now() + kLinger;
    latest->wake_by(latest->retires_at_);
}

void Reactor::dismiss_if_unused() {
    std::unique_ptr<Reactor> dismissed;
    {
        const Guard guard(alarm_lock);
        if (enrolled != 0 || latest == nullptr) return;
        // The log hook may destroy a pool on the thread itself, or on the worker that it waits for.
        if (latest->self_ == &Caller::self() || latest->reliever_ == &Caller::self()) return;
        dismissed.reset(std::exchange(latest, nullptr));
        if (!std::exchange(dismissed->retired_, true)) dismissed->wake_by(0);
    }
    dismissed->thread_.join();
}

// The epoll instance is shared with the parent, so the child must only close it. Service::mutex
// was held across the fork, so `latest` is whole, and its poller is open unless it has retired.
void Reactor::reset_after_fork() UNCHECKED_LOCKING {
    std::construct_at(&alarm_lock);
    std::construct_at(&wheel);
    WatchTable::reset_after_fork();
    enrolled = 0;
    if (Reactor *parents = std::exchange(latest, nullptr)) {
        if (!parents->retired_) parents->collector_.poller.close();
        parents->left_behind_ = std::exchange(left_behind, parents);
    }
}

void Reactor::set_alarm(Source &source, Nanos time) {
    if (time == sys::kNever) return wheel.remove(source);
    wheel.set(source, time);
    latest->wake_by(time);
}

void Reactor::wake_by(Nanos time) {
    if (time >= wakes_at_) return;
    wakes_at_ = time;
    collector_.interrupt_at(time);
}

void Reactor::serve() {
    sys::ThreadSettings::of_main_thread().adopt();
    sys::name_this_thread("thrmgr-events");
    {
        const Guard guard(alarm_lock);
        self_ = &Caller::self();
    }
    sys::Parking parking(&collector_);
    for (bool alarm = false; !alarm || ring_alarms();) {
        alarm = collector_.take_relief() ? nap(parking) : collector_.await_reports();
    }
    sys::park_until(&reliever_, [this] {
        const Guard guard(alarm_lock);
        return reliever_ == nullptr;
    });
    collector_.poller.close();
}

// Returns whether it is time for the alarms.
bool Reactor::nap(sys::Parking &parking) {
    const auto alarm_time = [this] {
        const Guard guard(alarm_lock);
        return wakes_at_;
    };
    collector_.nap(parking, alarm_time());
    return alarm_time() <= sys::now();
}

// The worker is not enrolled, since that would keep a destroy from dismissing the thread.
bool Reactor::fetch_events(Worker &worker) {
    const Caller *const caller = &Caller::self();
    Reactor *reactor = nullptr;
    {
        const Guard guard(alarm_lock);
        if (enrolled == 0 || latest->reliever_ != nullptr) return false;
        reactor = latest;
        reactor->reliever_ = caller;
    }
    const bool found = reactor->collector_.relieve(worker);
    const Guard guard(alarm_lock);
    reactor->reliever_ = nullptr;
    if (reactor->retired_) sys::Parking::wake(&reactor->reliever_);
    return found;
}

// Returns false once the thread is to exit. A source in the wheel has not ended, so its owner still
// holds it, and it can be held here.
bool Reactor::ring_alarms() {
    const Nanos now = sys::now();
    for (int steps = 0;; ++steps) {
        Source *due = nullptr;
        {
            const Guard guard(alarm_lock);
            // A thread that retires by itself is joined by the next start, and the log hook may
            // make that start on the reliever. So it must have none to wait for.
            if (reliever_ != nullptr) retires_at_ = now + kLinger;
            retired_ = retired_ || (enrolled == 0 && retires_at_ <= now);
            if (retired_) {
                self_ = nullptr; // a later thread may have the same address
                return false;
            }
            const Nanos next = enrolled == 0 ? retires_at_ : wheel.earliest();
            if (next > now || steps == kStepsPerTurn) {
                wakes_at_ = next;
                collector_.poller.set_alarm(next);
                return true;
            }
            due = static_cast<Source *>(wheel.advance());
            if (due == nullptr) continue;
            due->hold();
        }
        due->post();
        due->let_go();
    }
}

} // namespace thrmgr
