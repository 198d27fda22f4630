// The background thread, which posts the sources of all pools to their strands when an alarm rings
// or a descriptor is ready. It runs while any source is enrolled. With none it retires: after a
// pause, or at once when a pool is destroyed, which then joins it.
//
// Between alarms the thread works for the Collector, which lives as long as it does.
//
// Locks are taken in this order: a strand's; a descriptor's or Service::mutex; the alarm lock.
#pragma once

#include "events/collector.hpp"
#include "events/source.hpp"
#include "sys/thread.hpp"

namespace thrmgr {

// One life of the thread.
class Reactor {
public:
    static constexpr int kNotRunning = -7;

    // Starts the thread if need be, and keeps it until let_go. Returns 0, ENOMEM, kNoThread or
    // EMFILE.
    static int hold();
    static void let_go();

    // Keeps the thread until withdraw, and sets the source's alarm. False if it is not running.
    static bool enrol(Source &source, Nanos alarm);
    // Marks the source as ended, and clears its alarm.
    static void withdraw(Source &source);

    // Guards every alarm, and whatever a source keeps in step with its own.
    static inline constinit sys::SpinLock alarm_lock;

    // The source, which has not ended, is posted at that time. kNever clears the alarm.
    static void set_alarm(Source &source, Nanos time) REQUIRES(alarm_lock);

private:
    template <typename Then>
    static bool enrol_if_running(Then then);
    static int start();
    static void dismiss_if_unused();
    static void reset_after_fork();

    static bool fetch_events(Worker &worker);
    static void end_enrolment() REQUIRES(alarm_lock);

    void serve();
    bool nap(sys::Parking &parking);
    bool ring_alarms();
    void wake_by(Nanos time) REQUIRES(alarm_lock);

    Collector collector_;
    sys::Thread thread_;
    const Caller *self_ GUARDED_BY(alarm_lock) = nullptr;
    // The one worker that is fetching reports. The thread outlasts it, and so does this object.
    const Caller *reliever_ GUARDED_BY(alarm_lock) = nullptr;
    // When the poller's alarm rings. It is never after the first alarm, and may be too early.
    Nanos wakes_at_ GUARDED_BY(alarm_lock) = sys::kNever;
    Nanos retires_at_ GUARDED_BY(alarm_lock) = sys::kNever; // counts only with no source enrolled
    bool retired_ GUARDED_BY(alarm_lock) = false;           // the thread is on its way out, or gone
    Reactor *left_behind_ = nullptr;
};

} // namespace thrmgr
