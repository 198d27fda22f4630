// Sleeping on an address. The address is only a key and is never read, so a waker may use it after
// the object there is gone, and an object that threads wait for needs no condition variable.
//
// A waiter makes its Parking first and tests its condition second; a waker changes the condition
// first and calls wake second. So either the test sees the change, or the wake finds the Parking.
#pragma once

#include "sys/list.hpp"
#include "sys/primitives.hpp"

namespace thrmgr::sys {

class Parking {
public:
    explicit Parking(const void *key);
    ~Parking();
    Parking(const Parking &) = delete;
    Parking &operator=(const Parking &) = delete;

    // Returns at once if a wake has come since the last return.
    void sleep_until(Nanos deadline);

    // Wakes every thread that is parked on the key. It may be called under any other lock.
    static void wake(const void *key);

    static void reset_after_fork();

    Links<Parking> links;

private:
    const void *key_;
    Semaphore wakeup_;
    // Guarded by the key's bucket. While it is set, one post is there or on its way.
    bool woken_ = false;
};

// For waits on the host's own code, which the library's deadlock detection cannot see into.
template <typename Condition>
void park_until(const void *key, Condition holds) {
    Parking parking(key);
    while (!holds()) parking.sleep_until(kNever);
}

} // namespace thrmgr::sys
