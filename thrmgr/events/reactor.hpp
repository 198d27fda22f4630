// A pool's events thread, which posts its sources to their strands when their time comes or a
// descriptor is ready. It runs while any source is added. With none it retires: after a pause,
// or at once when the pool is destroyed, which then joins it.
//
// Each pool has its own, so that a pool of low priority can neither pass that on to another pool's
// workers nor hold a lock that another pool's timers need.
//
// Locks are taken in this order: a strand's; a descriptor's or the start mutex; the alarm lock.
#pragma once

#include "events/io_driver.hpp"
#include "events/event_source.hpp"
#include "pool/pool.hpp"
#include "sys/thread.hpp"

namespace thrmgr {

class Reactor final : public Service {
public:
    // Made on first use, and freed with the pool. Null if there is no memory.
    static Reactor *of(Pool &pool);

    // Starts the thread if need be, and keeps it until remove_source. Returns 0, ENOMEM, kNoThread or
    // EMFILE.
    int add_source();
    // Marks the source as ended, and clears its alarm. A second call does nothing.
    void remove_source(EventSource &source);

    // The source, which has not ended, is posted at that time. kNever clears the alarm.
    void schedule(EventSource &source, Nanos time) REQUIRES(timer_lock);

    // Guards every alarm, and whatever a source keeps in step with its own.
    sys::SpinLock timer_lock;
    // Its poller is open while any source is added.
    IoDriver io;

private:
    explicit Reactor(Pool &pool) : pool_(pool) {}
    ~Reactor() override { thread_.detach(); }

    void dismiss() override;
    void abandon_after_fork() override;
    void poll(const Arrivals &until) override;

    int start() REQUIRES(start_mutex_);
    void stop_thread();
    bool add_source_if_running();
    void serve(bool cancellable);
    bool take_turn(bool cancellable);
    void report_loss();
    bool post_due();
    void wake_by(Nanos time) REQUIRES(timer_lock);

    Pool &pool_; // a running thread holds a reference to it
    sys::Mutex start_mutex_;
    sys::Thread thread_; // guarded by start_mutex_
    // The thread that serves: that one or, once it has been cancelled, its successor.
    Atomic<const ThreadContext *> server_{nullptr};

    TimerWheel wheel_ GUARDED_BY(timer_lock);
    std::size_t sources_ GUARDED_BY(timer_lock) = 0;
    bool running_ GUARDED_BY(timer_lock) = false; // false once the thread is on its way out
    // A worker is polling, so the poller has to stay open.
    bool is_worker_polling_ GUARDED_BY(timer_lock) = false;
    // When the poller's alarm rings. It is never after the first alarm, and may be too early.
    Nanos wakes_at_ GUARDED_BY(timer_lock) = sys::kNever;
    Nanos retires_at_ GUARDED_BY(timer_lock) = sys::kNever; // counts only with no source added
    Reactor *left_behind_ = nullptr;
};

} // namespace thrmgr
