#include "events/collector.hpp"

namespace thrmgr {

namespace {

// Each report earns this much time of looking for the next: about one sleep and wake-up. So looking
// wastes no more than sleeping would.
constexpr Nanos kLookTimePerReport = 20 * sys::kMicrosecond;
// The most that is saved up: enough to outlast the wake-up of a peer on the same machine.
constexpr Nanos kLongestLook = 200 * sys::kMicrosecond;
// Few enough that a worker with short callbacks is back for more within a nap.
constexpr std::size_t kReportsPerLook = 32;
// If the workers that were fetching reports block, a ready descriptor waits for two of these.
constexpr Nanos kNap = 500 * sys::kMicrosecond;
// An alarm this far off is worth a wake-up, at which the thread renews its own time limit.
constexpr Nanos kDistantAlarm = 10 * sys::kMillisecond;

} // namespace

void Collector::interrupt_at(Nanos time) {
    poller.set_alarm(time - sys::now() < kDistantAlarm ? time : 0);
    wakeup_.raise();
}

void Collector::announce_watch() {
    if (resting_.load()) wakeup_.raise();
}

bool Collector::rest(Nanos alarm) {
    const auto has_watches = [this] { return !watches.is_empty() && poller.is_open(); };
    if (has_watches()) return false;
    probes.set_open(false);
    resting_.store(true);
    if (!has_watches()) wakeup_.park_until(alarm);
    resting_.store(false);
    return true;
}

void Collector::nap(Nanos alarm) {
    probes.set_open(true);
    wakeup_.park_until(std::min(sys::now() + kNap, alarm));
}

bool Collector::await_reports(bool cancellable) {
    probes.set_open(false);
    const auto is_relieved = [this] { return relieved_.load(std::memory_order_relaxed); };
    if (may_look()) {
        sys::yield();
        const Haul haul =
            look_briskly([&](Haul found) { return found.has_alarm || is_relieved(); });
        if (haul.reports != 0 || haul.has_alarm || is_relieved()) return haul.has_alarm;
    }
    const Nanos since = sys::now();
    const Haul haul = collect(cancellable ? Blocking::cancellably : Blocking::uncancellably);
    // Looking begins only where it would have paid.
    if (sys::now() - since < haul.reports * kLookTimePerReport) account(haul, 0);
    return haul.has_alarm;
}

void Collector::relieve(const Arrivals &until) {
    if (may_look()) {
        relieved_.store(true, std::memory_order_relaxed);
        look_briskly([&](Haul /*found*/) { return until.any(); });
        if (until.any()) return;
    }
    relieved_.store(false, std::memory_order_relaxed);
    wakeup_.raise();
}

// It does not block if the probes find something. What they find is often in the poller's reports
// as well, so those go first, and only the rest costs a system call each.
Collector::Haul Collector::collect(Blocking blocking) {
    const Nanos began = sys::now();
    Haul haul;
    const auto deliver = [&](std::span<const sys::Poller::Report> reports) {
        for (const sys::Poller::Report &report : reports) {
            if (report.key() == sys::Poller::kAlarmKey) {
                haul.has_alarm = true;
            } else {
                ++haul.reports;
                watches.deliver(report, began);
            }
        }
    };
    // NOLINTBEGIN(cppcoreguidelines-pro-type-member-init): only what is filled is read
    Probes::Questions questions;
    std::array<sys::Poller::Report, sys::Poller::kMostQuestions> answers;
    std::array<sys::Poller::Report, kReportsPerLook> room;
    // NOLINTEND(cppcoreguidelines-pro-type-member-init)
    const auto ready = sys::Poller::probe(probes.take(questions), answers);
    const bool waits = blocking != Blocking::no && ready.empty();
    deliver(waits ? poller.wait(room, blocking == Blocking::cancellably) : poller.look(room));
    for (const sys::Poller::Report &answer : ready) watches.renew(answer.key());
    if (!ready.empty() && haul.reports == 0) deliver(poller.look(room));
    return haul;
}

// Under load, a thread that sleeps in the poller is woken for every single descriptor, and takes
// the CPU from a worker each time. One that yields and looks finds batches.
template <typename Done>
Collector::Haul Collector::look_briskly(Done done) {
    const Nanos allowed = look_time_.load(std::memory_order_relaxed);
    const Nanos since = sys::now();
    for (Nanos spent = 0;; spent = sys::now() - since) {
        const Haul haul = collect(Blocking::no);
        if (haul.reports != 0 || done(haul) || spent >= allowed) {
            account(haul, spent);
            return haul;
        }
        sys::yield();
    }
}

void Collector::account(Haul haul, Nanos spent) {
    const Nanos left = std::max<Nanos>(0, look_time_.load(std::memory_order_relaxed) - spent);
    look_time_.store(std::min(left + haul.reports * kLookTimePerReport, kLongestLook),
                     std::memory_order_relaxed);
}

} // namespace thrmgr
