// A pool's events thread, which posts its sources to their strands when an alarm rings or a
// descriptor is ready. It runs while any source is enrolled. With none it retires: after a pause,
// or at once when the pool is destroyed, which then joins it.
//
// Each pool has its own, so that a pool of low priority can neither pass that on to another pool's
// workers nor hold a lock that another pool's timers need.
//
// Locks are taken in this order: a strand's; a descriptor's or the start mutex; the alarm lock.
#pragma once

#include <optional>

#include "events/collector.hpp"
#include "events/source.hpp"
#include "pool/client.hpp"
#include "sys/thread.hpp"

namespace thrmgr {

class Reactor final : public Service {
public:
    static constexpr int kNotRunning = -7;

    // Made on first use, and freed with the pool. Null if there is no memory.
    static Reactor *of(Pool &pool);

    // Starts the thread if need be, and keeps it until let_go. Returns 0, ENOMEM, kNoThread or
    // EMFILE.
    int hold();
    void let_go();

    // Keeps the thread until withdraw, and sets the source's alarm. False if it is not running.
    bool enrol(Source &source, Nanos alarm);
    // Marks the source as ended, and clears its alarm.
    void withdraw(Source &source);

    // The source, which has not ended, is posted at that time. kNever clears the alarm.
    void set_alarm(Source &source, Nanos time) REQUIRES(alarm_lock);

    // Guards every alarm, and whatever a source keeps in step with its own.
    sys::SpinLock alarm_lock;
    // Its poller is open while any source is enrolled.
    Collector collector;

private:
    explicit Reactor(Pool &pool) : pool_(pool) {}
    ~Reactor() override { thread_.detach(); }

    void dismiss() override;
    void abandon_after_fork() override;
    bool fetch_events(Worker &worker) override;

    int start() REQUIRES(start_mutex_);
    void stop_thread();
    void end_enrolment() REQUIRES(alarm_lock);
    void serve(bool cancellable);
    bool take_turn(bool cancellable);
    void report_loss();
    bool ring_alarms();
    void wake_by(Nanos time) REQUIRES(alarm_lock);

    Pool &pool_; // a running thread holds a reference to it
    sys::Mutex start_mutex_;
    sys::Thread thread_; // guarded by start_mutex_
    // The thread that serves: that one or, once it has been cancelled, its successor.
    Atomic<const Caller *> server_{nullptr};
    std::optional<sys::Parking> parking_; // the server's, which a cancellation must not strand

    TimerWheel wheel_ GUARDED_BY(alarm_lock);
    std::size_t enrolled_ GUARDED_BY(alarm_lock) = 0;
    bool running_ GUARDED_BY(alarm_lock) = false; // false once the thread is on its way out
    // A worker is fetching reports, so the poller has to stay open.
    bool relieved_ GUARDED_BY(alarm_lock) = false;
    // When the poller's alarm rings. It is never after the first alarm, and may be too early.
    Nanos wakes_at_ GUARDED_BY(alarm_lock) = sys::kNever;
    Nanos retires_at_ GUARDED_BY(alarm_lock) = sys::kNever; // counts only with no source enrolled
    Reactor *left_behind_ = nullptr;
};

} // namespace thrmgr
