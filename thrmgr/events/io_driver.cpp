#include "events/io_driver.hpp"

#include "sys/hooks.hpp"

namespace thrmgr {

namespace {

// Each event earns this much busy polling for the next: about one sleep and wake-up. So polling
// wastes no more than sleeping would.
constexpr Nanos kBudgetPerEvent = 20 * sys::kMicrosecond;
// The most that is saved up: enough to outlast the wake-up of a peer on the same machine.
constexpr Nanos kMaxBudget = 200 * sys::kMicrosecond;
// Few enough that a worker with short callbacks is back for more within a short park.
constexpr std::size_t kEventsPerPoll = 32;
// If the workers that were polling block, a ready descriptor waits for two of these.
constexpr Nanos kShortPark = 500 * sys::kMicrosecond;
// For a deadline this far off the thread is woken at once, to renew epoll_wait's time limit.
constexpr Nanos kDistantDeadline = 10 * sys::kMillisecond;

} // namespace

int IoDriver::open() {
    const Guard guard(timer_fd_mutex_);
    const int error = poller.open();
    if (error != 0) poller.close();
    return error == 0 || error == ENOMEM ? error : EMFILE;
}

void IoDriver::close() {
    const Guard guard(timer_fd_mutex_);
    poller.close();
}

void IoDriver::arm_deadline() {
    const Guard guard(timer_fd_mutex_);
    poller.set_deadline(deadline());
}

// A parked thread does not see the timerfd, and one in the poller does not see the flag.
void IoDriver::interrupt() {
    {
        const Guard guard(timer_fd_mutex_);
        const Nanos time = deadline();
        poller.set_deadline(time - sys::now() < kDistantDeadline ? time : 0);
    }
    wakeup_.raise();
}

void IoDriver::report_loss() {
    if (!poller.take_loss()) return;
    sys::log(THRMGR_LOG_ERROR,
             "the program has closed descriptors of a pool's events thread: "
             "its timers carry on, but earlier watches may report nothing more");
}

void IoDriver::run_until_deadline(bool cancellable) {
    for (bool is_due = false; !is_due;) {
        report_loss();
        if (worker_polled_.exchange(false, std::memory_order_relaxed)) {
            probes.set_open(true);
            wakeup_.park_until(std::min(sys::now() + kShortPark, deadline()));
        } else if (!park_if_no_watches()) {
            is_due = wait_for_events(cancellable);
            continue;
        }
        is_due = deadline() <= sys::now();
    }
}

void IoDriver::announce_watch() {
    if (is_parked_.load()) wakeup_.raise();
}

bool IoDriver::park_if_no_watches() {
    const auto has_watches = [this] { return !watches.is_empty() && poller.is_open(); };
    if (has_watches()) return false;
    probes.set_open(false);
    is_parked_.store(true);
    if (!has_watches()) wakeup_.park_until(deadline());
    is_parked_.store(false);
    return true;
}

bool IoDriver::wait_for_events(bool cancellable) {
    probes.set_open(false);
    const auto has_worker_polled = [this] {
        return worker_polled_.load(std::memory_order_relaxed);
    };
    if (may_busy_poll()) {
        sys::yield();
        const PollResult result = busy_poll(
            [&](PollResult found) { return found.is_deadline_due || has_worker_polled(); });
        if (result.events != 0 || result.is_deadline_due || has_worker_polled())
            return result.is_deadline_due;
    }
    const Nanos since = sys::now();
    const PollResult result =
        poll_once(cancellable ? Blocking::cancellably : Blocking::uncancellably);
    // Busy polling begins only where it would have paid.
    if (sys::now() - since < result.events * kBudgetPerEvent) account(result, 0);
    return result.is_deadline_due;
}

void IoDriver::poll_as_worker(const Arrivals &until) {
    if (may_busy_poll()) {
        worker_polled_.store(true, std::memory_order_relaxed);
        busy_poll([&](PollResult /*found*/) { return until.any(); });
        if (until.any()) return;
    }
    worker_polled_.store(false, std::memory_order_relaxed);
    wakeup_.raise();
}

// It does not block if the probes find something. What they find is often in the poller's events
// as well, so those go first, and only the rest costs a system call each.
IoDriver::PollResult IoDriver::poll_once(Blocking blocking) {
    const Nanos began = sys::now();
    PollResult result;
    const auto deliver = [&](std::span<const sys::Poller::Event> events) {
        for (const sys::Poller::Event &event : events) {
            if (event.key() == sys::Poller::kDeadlineKey) {
                result.is_deadline_due = true;
            } else {
                ++result.events;
                watches.deliver(event, began);
            }
        }
    };
    // NOLINTBEGIN(cppcoreguidelines-pro-type-member-init): only what is filled is read
    Probes::Requests requests;
    std::array<sys::Poller::Event, sys::Poller::kMaxRequests> probe_results;
    std::array<sys::Poller::Event, kEventsPerPoll> room;
    // NOLINTEND(cppcoreguidelines-pro-type-member-init)
    const auto ready = sys::Poller::probe(probes.take(requests), probe_results);
    const bool waits = blocking != Blocking::no && ready.empty();
    deliver(waits ? poller.wait(room, blocking == Blocking::cancellably) : poller.poll_now(room));
    for (const sys::Poller::Event &probed : ready) watches.renew(probed.key());
    if (!ready.empty() && result.events == 0) deliver(poller.poll_now(room));
    return result;
}

// Under load, a thread that sleeps in the poller is woken for every single descriptor, and takes
// the CPU from a worker each time. One that yields and polls finds batches.
template <typename Done>
IoDriver::PollResult IoDriver::busy_poll(Done done) {
    const Nanos allowed = busy_poll_budget_.load(std::memory_order_relaxed);
    const Nanos since = sys::now();
    for (Nanos spent = 0;; spent = sys::now() - since) {
        const PollResult result = poll_once(Blocking::no);
        if (result.events != 0 || done(result) || spent >= allowed) {
            account(result, spent);
            return result;
        }
        sys::yield();
    }
}

void IoDriver::account(PollResult result, Nanos spent) {
    const Nanos left =
        std::max<Nanos>(0, busy_poll_budget_.load(std::memory_order_relaxed) - spent);
    busy_poll_budget_.store(std::min(left + result.events * kBudgetPerEvent, kMaxBudget),
                            std::memory_order_relaxed);
}

} // namespace thrmgr
