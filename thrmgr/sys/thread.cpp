#include "sys/thread.hpp"

#include <execinfo.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>

#include "sys/primitives.hpp"
#include "sys/text.hpp"

namespace thrmgr::sys {

namespace {

constexpr std::size_t kLeastDefaultStack = std::size_t{1} << 20;
// Room for the library's own frames, and no less than any architecture's PTHREAD_STACK_MIN.
constexpr std::size_t kLeastStack = std::size_t{128} << 10;

// glibc dlopens the unwinder at the first pthread_exit or pthread_cancel, and aborts if it lacks
// the memory for that. backtrace makes it do so now.
[[gnu::constructor]] void load_unwinder() {
    void *frame = nullptr;
    backtrace(&frame, 1);
}

std::size_t effective_stack_size(std::size_t requested) {
    if (requested != 0) return std::max(requested, kLeastStack);
    pthread_attr_t defaults;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(&defaults, &requested);
    pthread_attr_destroy(&defaults);
    return std::max(requested, kLeastDefaultStack);
}

// A fault's signal stays open: if it is blocked, the kernel skips the host's crash handler.
sigset_t asynchronous_signals() {
    sigset_t signals;
    sigfillset(&signals);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) {
        sigdelset(&signals, fault);
    }
    return signals;
}

struct LastWords {
    void (*call)(void *);
    void *arg;
    int rounds_left;
};

void on_destructor_round(void *last_words);

bool await_next_destructor_round(LastWords &words) {
    static pthread_key_t key;
    static bool has_key = false;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, [] { has_key = pthread_key_create(&key, on_destructor_round) == 0; });
    return has_key && pthread_setspecific(key, &words) == 0;
}

// Keys have their destructors called in rounds, for as long as any is set anew.
void on_destructor_round(void *last_words) {
    auto &words = *static_cast<LastWords *>(last_words);
    if (words.rounds_left-- == 0 || !await_next_destructor_round(words)) words.call(words.arg);
}

} // namespace

int Thread::start(void *(*main)(void *), void *arg, std::size_t stack_size) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, effective_stack_size(stack_size));

    // The new thread inherits the mask, so there is no moment in which it could take a signal.
    const sigset_t blocked = asynchronous_signals();
    sigset_t previous;
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    pthread_t handle{};
    const int error = pthread_create(&handle, &attributes, main, arg);
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);

    pthread_attr_destroy(&attributes);
    if (error == 0) handle_ = handle;
    return error;
}

void Thread::join() {
    const NoCancel no_cancel;
    if (handle_) pthread_join(*handle_, nullptr);
    handle_.reset();
}

void Thread::detach() {
    if (handle_) pthread_detach(*handle_);
    handle_.reset();
}

void name_this_thread(std::string_view name) {
    std::array<char, 16> kept{};
    std::ranges::copy(first(name, kept.size() - 1), kept.begin());
    pthread_setname_np(pthread_self(), kept.data());
}

// The size that was asked for says little, since the host's thread-local data is carved out of it.
// Asking needs memory, and so may fail.
void StackGauge::measure() {
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return;
    void *bottom = nullptr;
    std::size_t whole = 0;
    pthread_attr_getstack(&attributes, &bottom, &whole);
    pthread_attr_destroy(&attributes);
    size_ = top_ - reinterpret_cast<std::uintptr_t>(bottom);
}

// Sanitizers take a thread down in the last round, so this uses the one before.
void after_thread_destructors(void (*last_words)(void *), void *arg) {
    auto &words = per_thread<LastWords>();
    words = {last_words, arg, PTHREAD_DESTRUCTOR_ITERATIONS - 1};
    on_destructor_round(&words);
}

} // namespace thrmgr::sys
