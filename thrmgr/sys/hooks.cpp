#include "sys/hooks.hpp"

#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <memory>

#include "sys/escape.hpp"
#include "sys/lock.hpp"
#include "sys/parking.hpp"

namespace thrmgr::sys {

namespace {

constinit Mutex mutex;
// The version picks one. The other is written first, so the child of a fork finds whole hooks.
constinit std::array<thrmgr_hooks_t, 2> installed GUARDED_BY(mutex){};
constinit std::uint64_t installed_version GUARDED_BY(mutex) = 0;
constinit List<HookCall> calls GUARDED_BY(mutex); // oldest first

// Copies that spare the common case the mutex. A stale one costs a look at the real hooks.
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
    const Guard guard(mutex);
    hooks_ = installed[installed_version % 2];
    version = installed_version;
    calls.push_back(*this);
}

HookCall::~HookCall() {
    --per_thread<HookState>().calls;
    if (generation_.is_stale()) return; // the hook has forked, and the child has a new list
    const Guard guard(mutex);
    calls.remove(*this);
    if (version != installed_version) Parking::wake(&calls);
}

int set_hooks(const thrmgr_hooks_t &hooks) {
    if (per_thread<HookState>().calls != 0) return EDEADLK;
    std::uint64_t version = 0;
    {
        const Guard guard(mutex);
        installed[(installed_version + 1) % 2] = hooks;
        std::atomic_signal_fence(std::memory_order_release);
        version = ++installed_version;
        update_copies(hooks);
    }
    park_until(&calls, [version] {
        const Guard guard(mutex);
        return calls.empty() || calls.front()->version >= version;
    });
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

void repair_hooks_after_fork() UNCHECKED_LOCKING {
    std::construct_at(&mutex);
    calls = {};
    update_copies(installed[installed_version % 2]);
}

} // namespace thrmgr::sys
