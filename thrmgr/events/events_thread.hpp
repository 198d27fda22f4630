// The life of a pool's events thread. It starts with the first source, and exits a second after the
// last has ended, or when the pool is destroyed. The I/O driver is open for as long as it runs.
//
// Each pool has its own, so that a pool of low priority can neither pass that on to another pool's
// workers nor hold a lock that another pool's timers need.
#pragma once

#include "events/timer_queue.hpp"
#include "sys/thread.hpp"

namespace thrmgr {

class EventsThread {
public:
    EventsThread(Pool &pool, IoDriver &io, TimerQueue &timers)
        : pool_(pool), io_(io), timers_(timers) {}
    ~EventsThread() { thread_.detach(); }
    EventsThread(const EventsThread &) = delete;
    EventsThread &operator=(const EventsThread &) = delete;

    // Starts the thread if need be, and keeps it until remove_source. Returns 0, ENOMEM, kNoThread
    // or EMFILE.
    int add_source();
    void remove_source();

    // Keeps the I/O driver open for one worker. False if there is no source, or another worker.
    [[nodiscard]] bool begin_worker_poll();
    void end_worker_poll();

    // Ends the thread and joins it, unless a source is left: it then exits by itself, later.
    void stop();

private:
    int start() REQUIRES(mutex_);
    void run(bool cancellable);
    bool should_stay();
    void wake_by(Nanos time) { TimerQueue::Locked(timers_).wake_by(time); }
    void join(sys::Thread thread) const;

    Pool &pool_; // a running thread has a reference to it
    IoDriver &io_;
    TimerQueue &timers_;

    // Never held over a join: the host's thread-local destructors may create a timer.
    sys::Mutex mutex_;
    sys::Thread thread_ GUARDED_BY(mutex_); // running, or yet to be joined
    std::size_t sources_ GUARDED_BY(mutex_) = 0;
    bool is_running_ GUARDED_BY(mutex_) = false;
    bool is_worker_polling_ GUARDED_BY(mutex_) = false;
    Nanos exits_at_ GUARDED_BY(mutex_) = 0; // counts only while there is no source
};

} // namespace thrmgr
