// The times at which a pool's sources are to be posted.
//
// It keeps the I/O driver's deadline no later than the first of them. The deadline is stored under
// the lock, and given to the kernel once the lock is free.
#pragma once

#include "events/event_source.hpp"
#include "events/io_driver.hpp"
#include "pool/pool.hpp"

namespace thrmgr {

class TimerQueue {
public:
    // Holds the lock. After releasing it, wakes the events thread if a change calls for that.
    class SCOPED_LOCKABLE Locked {
    public:
        explicit Locked(TimerQueue &queue) ACQUIRE(queue.lock) : queue_(queue) {
            queue.lock.lock();
        }
        ~Locked() RELEASE() UNCHECKED_LOCKING {
            queue_.lock.unlock();
            if (waking_) queue_.io_.interrupt();
        }
        Locked(const Locked &) = delete;
        Locked &operator=(const Locked &) = delete;

        // The source is posted at that time, or never for kNever. Does nothing if it has ended.
        void schedule(EventSource &source, Nanos time);
        // The events thread calls post_due by that time.
        void wake_by(Nanos time);

    private:
        TimerQueue &queue_;
        // Set if the thread is to be woken. Once the lock is free, a callback may destroy the
        // source that kept the pool, and so this queue, alive.
        sys::Ref<Pool> waking_;
    };

    TimerQueue(Pool &pool, IoDriver &io) : pool_(pool), io_(io) {}

    // Marks the source as ended, and unschedules it. False if it had ended already.
    bool end(EventSource &source);

    // For the events thread. Posts what is due, and sets the next deadline. That forgets each
    // earlier call of wake_by.
    void post_due();

    // Also guards what a source keeps in step with its time. No lock is taken under it.
    sys::SpinLock lock;

private:
    Pool &pool_;
    IoDriver &io_;
    TimerWheel wheel_; // guarded by the lock
};

} // namespace thrmgr
