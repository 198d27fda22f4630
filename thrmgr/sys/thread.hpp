// Starting, ending and joining threads.
#pragma once

#include <pthread.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace thrmgr::sys {

class Thread {
public:
    // The thread starts with asynchronous signals blocked. A stack size of 0 is the default.
    // Returns 0 or pthread_create's error.
    int start(void *(*main)(void *), void *arg, std::size_t stack_size);

    // Both do nothing if there is no thread, and leave none.
    void join();
    void detach();

    [[nodiscard]] bool is_this_thread() const {
        return handle_ && pthread_equal(*handle_, pthread_self()) != 0;
    }

private:
    std::optional<pthread_t> handle_;
};

// The kernel keeps the first 15 bytes.
void name_this_thread(std::string_view name);

// Tells a thread how much of its stack is left.
class StackGauge {
public:
    // To be called near the top of the thread's stack.
    void mark_top();
    [[nodiscard]] bool is_half_used();

private:
    std::uintptr_t top_ = 0;
    std::uintptr_t bottom_ = 0; // 0 until it is known
};

// Has the calling thread call `last_words` as it exits, after the host's thread-local destructors.
// If that cannot be arranged, it is called at once.
void after_thread_destructors(void (*last_words)(void *), void *arg);

} // namespace thrmgr::sys
