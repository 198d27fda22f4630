#include "sys/hooks.hpp"

#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <memory>

#include "sys/escape.hpp"
#include "sys/futex_flags.hpp"
#include "sys/lock.hpp"

namespace thrmgr::sys {

namespace {

// Calls of the hooks take no lock, since all pools share them. A setter fills the slot that is not
// current, makes it current, and waits until the other has no calls. A call counts itself in and
// then checks that its slot is still current. Both sides use sequentially consistent operations, so
// either the call sees the switch or the setter sees the call.
struct Slot {
    thrmgr_hooks_t hooks{};
    Atomic<int> calls{0};
};
constinit std::array<Slot, 2> slots;
constinit Atomic<unsigned> current{0};
constinit Mutex setters_mutex;
constinit FutexFlags setters_wakeup;

void leave(unsigned slot) {
    if (slots[slot].calls.fetch_sub(1) == 1 && current.load() != slot) setters_wakeup.raise();
}

// Copies that spare the common case the counting. A stale one costs a look at the real hooks.
constinit Atomic<int> log_level{0};
constinit Atomic<bool> has_should_exit{false};

void update_copies(const thrmgr_hooks_t &hooks) {
    log_level.store(hooks.log != nullptr ? hooks.log_level : 0, std::memory_order_relaxed);
    has_should_exit.store(hooks.should_exit != nullptr, std::memory_order_relaxed);
}

struct HookState {
    int calls;
    bool logging;
};

} // namespace

HookCall::HookCall() {
    catch_up_with_fork();
    generation_ = {};
    ++per_thread<HookState>().calls;
    for (;; leave(slot_)) {
        slot_ = current.load();
        slots[slot_].calls.fetch_add(1);
        if (current.load() == slot_) break;
    }
    hooks_ = slots[slot_].hooks;
}

HookCall::~HookCall() {
    --per_thread<HookState>().calls;
    if (!generation_.is_stale()) leave(slot_); // the child of a hook's fork counts from 0
}

int set_hooks(const thrmgr_hooks_t &hooks) {
    if (per_thread<HookState>().calls != 0) return EDEADLK;
    const Guard guard(setters_mutex);
    const unsigned old = current.load();
    slots[1 - old].hooks = hooks;
    current.store(1 - old);
    update_copies(hooks);
    while (slots[old].calls.load() != 0) setters_wakeup.park_until(kNever);
    return 0;
}

bool host_should_exit() {
    if (!has_should_exit.load(std::memory_order_relaxed)) return false;
    const HookCall hooks;
    return hooks->should_exit != nullptr && hooks->should_exit(hooks->context) != 0;
}

void log(int level, const char *format, ...) { // NOLINT(cert-dcl50-cpp): the compiler checks it
    // A log hook that makes a bad call would otherwise be called again without end.
    bool &logging = per_thread<HookState>().logging;
    if (level > log_level.load(std::memory_order_relaxed) || logging) return;
    const int saved_errno = errno;

    std::array<char, 256> raw{};
    va_list arguments;
    va_start(arguments, format);
    (void)std::vsnprintf(raw.data(), raw.size(), format, arguments);
    va_end(arguments);
    std::array<char, 512> line{};
    escape(raw.data(), std::span(line).first(line.size() - 1));

    logging = true;
    if (const HookCall hooks; hooks->log != nullptr && level <= hooks->log_level) {
        hooks->log(hooks->context, level, line.data());
    }
    logging = false;
    errno = saved_errno;
}

void repair_hooks_after_fork() {
    std::construct_at(&setters_mutex);
    for (Slot &slot : slots) slot.calls.store(0);
    update_copies(slots[current.load()].hooks);
}

} // namespace thrmgr::sys
