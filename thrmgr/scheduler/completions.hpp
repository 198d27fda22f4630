// Requests that have ended, on their way from the pool to the one thread that delivers them, and
// the two ways in which that thread hears of them: a flag, and a descriptor.
//
// A list crosses from the pool to the deliverer whole. While no request has a priority, nothing in
// the next list can pass anything in the last, so it is fetched only when that one is used up.
#pragma once

#include "scheduler/request_queue.hpp"
#include "sys/event_fd.hpp"
#include "wait/waiter_list.hpp"

namespace thrmgr {

class Completions {
public:
    // Raised on `flags` by each add, and lowered by the deliverer. Wait uses the bits below it.
    static constexpr sys::FutexFlags::Flags kArrived = 4;

    // Returns 0 or eventfd's error.
    int open() { return event_fd_.open(); }

    // ---- Any thread

    // Before a request with a priority can end.
    void expect_priorities() { has_priorities_.store(true, std::memory_order_relaxed); }
    // It may be called under the pool's locks. True if update_descriptor is to be called after
    // them.
    bool add(Request &request, Wakeups &wakeups);
    // Makes the descriptor readable if completions wait, and unreadable if none does.
    void update_descriptor();
    // The descriptor, or -1 with errno set. Until the first call, nobody pays for it.
    int descriptor();

    // ---- The deliverer

    // Brings in all that have ended, and returns how many wait.
    std::size_t fetch();
    // Null if none waits.
    Request *pop();
    // For the end of each call that delivers, which then calls update_descriptor.
    void note_leftovers();
    void close_descriptor();
    // The same in the child of a fork, where a thread that is gone may hold the locks.
    void close_descriptor_after_fork() { event_fd_.close(); }

    alignas(sys::kApart) sys::FutexFlags flags;

private:
    bool any_waiting() const REQUIRES(lock_) { return deliverer_has_some_ || !ended_.empty(); }

    sys::SpinLock lock_; // taken after fd_mutex_ and the pool's locks
    NodeList ended_ GUARDED_BY(lock_);
    // Whoever sets it takes the lock afterwards, so an add that misses it is seen then.
    Atomic<bool> is_descriptor_wanted_{false};
    // May be true although `fetched_` is empty, but only until the deliverer's call ends.
    bool deliverer_has_some_ GUARDED_BY(lock_) = false;

    alignas(sys::kApart) Atomic<bool> has_priorities_{false};
    RequestQueue fetched_; // the deliverer's own

    // Held over the system call, so that signals and clears stay in order.
    sys::Mutex fd_mutex_;
    bool is_signalled_ GUARDED_BY(fd_mutex_) = false;
    bool is_closed_ GUARDED_BY(fd_mutex_) = false;
    sys::EventFd event_fd_;
};

} // namespace thrmgr
