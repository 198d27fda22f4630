#include "sys/beacon.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace thrmgr::sys {

// A private wake does not fail, so a signal handler's errno is safe.
void Beacon::wake(const void *word) { syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1); }

void Beacon::sleep_until(Flags any, Nanos deadline) {
    const Flags seen = word_.fetch_or(kAsleep, std::memory_order_relaxed) | kAsleep;
    if ((seen & any) == 0) {
        // This operation takes a time on the monotonic clock, where FUTEX_WAIT takes a duration.
        const timespec time = to_timespec(deadline);
        syscall(SYS_futex, &word_, FUTEX_WAIT_BITSET_PRIVATE, seen,
                deadline == kNever ? nullptr : &time, nullptr, FUTEX_BITSET_MATCH_ANY);
    }
    word_.fetch_and(~kAsleep, std::memory_order_relaxed);
}

} // namespace thrmgr::sys
