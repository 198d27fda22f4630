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
    // Parts of the whole stack, by their denominator.
    enum class Share : std::uint8_t { half = 2, eighth = 8, sixteenth = 16 };

    // To be called near the top of the thread's stack.
    void mark_top() { top_ = position(); }

    // Would that share still be free after `more` bytes were used?
    [[nodiscard]] bool has_free(Share share, std::size_t more) {
        const std::size_t used = top_ - position() + more;
        if (size_ == 0 && used > kSmallest / 2) measure();
        const std::size_t size = size_ != 0 ? size_ : kSmallest;
        return used <= size - size / static_cast<std::size_t>(share);
    }

    [[gnu::always_inline]] static std::uintptr_t position() {
        return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    }

private:
    // The least that any thread has. It stands for the size until that is known.
    static constexpr std::size_t kSmallest = std::size_t{32} << 10;

    void measure();

    std::uintptr_t top_ = 0;
    std::size_t size_ = 0;
};

// Has the calling thread call `last_words` as it exits, after the host's thread-local destructors.
// If that cannot be arranged, it is called at once.
void after_thread_destructors(void (*last_words)(void *), void *arg);

} // namespace thrmgr::sys
