#include "events/events_thread.hpp"

#include "sys/restart.hpp"

namespace thrmgr {

namespace {

// A program that has one short-lived timer at a time must not start a thread for each.
constexpr Nanos kLinger = sys::kSecond;

// Marks an events thread, and any successor, to its very end. The pointer is only ever compared.
struct Serving {
    const EventsThread *owner;
};

} // namespace

int EventsThread::add_source() {
    sys::Thread exited;
    int error = 0;
    {
        const Guard guard(mutex_);
        if (!is_running_) {
            exited = std::exchange(thread_, {});
            error = start();
        }
        if (error == 0) ++sources_;
    }
    join(exited);
    return error;
}

int EventsThread::start() {
    if (const int error = io_.open()) return error;
    const auto thread_main = [](void *self) -> void * {
        sys::run_with_restarts(
            [](void *arg, bool cancellable) { static_cast<EventsThread *>(arg)->run(cancellable); },
            self);
        return nullptr;
    };
    if (thread_.start(thread_main, this, 0) != 0) {
        io_.close();
        return kNoThread;
    }
    pool_.retain(); // in time, since the thread cannot exit without the mutex
    is_running_ = true;
    return 0;
}

// The log hook and thread-local destructors run on the thread itself, and may call the library.
void EventsThread::join(sys::Thread thread) const {
    if (sys::per_thread<Serving>().owner == this) return thread.detach();
    thread.join();
}

void EventsThread::remove_source() {
    Nanos time = 0;
    {
        const Guard guard(mutex_);
        if (--sources_ != 0) return;
        time = exits_at_ = sys::coarse_now() + kLinger;
    }
    wake_by(time);
}

bool EventsThread::begin_worker_poll() {
    const Guard guard(mutex_);
    return sources_ != 0 && !std::exchange(is_worker_polling_, true);
}

void EventsThread::end_worker_poll() {
    const Guard guard(mutex_);
    is_worker_polling_ = false;
}

void EventsThread::stop() {
    sys::Thread thread;
    {
        const Guard guard(mutex_);
        if (sources_ != 0) return;
        exits_at_ = 0;
        thread = std::exchange(thread_, {});
    }
    wake_by(0);
    join(thread);
}

// After a cancellation this runs again: on a new thread, which needs the settings too, or else
// uncancellably on the first.
void EventsThread::run(bool cancellable) {
    sys::per_thread<Serving>().owner = this;
    if (cancellable) {
        pool_.settings.thread.adopt();
        sys::name_this_thread("thrmgr-events");
    }
    for (timers_.post_due(); should_stay(); timers_.post_due()) io_.run_until_deadline(cancellable);
    pool_.release();
}

// It follows post_due, and so renews a wake_by for `exits_at_` that post_due has forgotten.
bool EventsThread::should_stay() {
    Nanos time = 0;
    {
        const Guard guard(mutex_);
        if (sources_ != 0) return true;
        const Nanos now = sys::now();
        if (is_worker_polling_) exits_at_ = now + kLinger;
        if (exits_at_ <= now) {
            is_running_ = false;
            io_.close();
            return false;
        }
        time = exits_at_;
    }
    wake_by(time);
    return true;
}

} // namespace thrmgr
