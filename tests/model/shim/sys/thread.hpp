// Takes the place of thrmgr/sys/thread.hpp: the threads are the checker's, and a scenario says how
// full their stacks are.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "model/checker/checker.hpp"
#include "model/shim/system.hpp"
#include "sys/primitives.hpp"

namespace thrmgr::sys {

class Thread {
public:
    int start(void *(*main)(void *), void *arg, std::size_t /*stack_size*/) {
        if (model::conditions.starts_may_fail && model::choose(2) == 0) return EAGAIN;
        handle_ = model::start_thread(main, arg);
        return 0;
    }

    void join() {
        if (handle_) model::join_thread(*handle_);
        handle_.reset();
    }
    void detach() { handle_.reset(); }

    [[nodiscard]] bool is_this_thread() const { return handle_ == model::this_thread(); }

private:
    std::optional<int> handle_;
};

inline void name_this_thread(std::string_view /*name*/) {}

class StackGauge {
public:
    enum class Share : std::uint8_t { half, eighth, sixteenth };

    static void mark_top() {}
    [[nodiscard]] static bool has_free(Share share, std::size_t /*more*/) {
        return share != Share::half || !model::conditions.stacks_are_half_used;
    }
    static std::uintptr_t position() { return 0; }
};

inline void after_thread_destructors(void (*last_words)(void *), void *arg) { last_words(arg); }

} // namespace thrmgr::sys
