// Takes the place of thrmgr/sys/thread.cpp, thread_settings.cpp, fork.cpp and cpus.cpp.
#include "model/shim/system.hpp"

#include <cerrno>

#include "sys/primitives.hpp"

#include "sys/cpus.hpp"
#include "sys/fork.hpp"
#include "sys/thread.hpp"
#include "sys/thread_settings.hpp"

namespace thrmgr::sys {

ThreadId this_thread_id() { return 0; }
ThreadSettings::ThreadSettings(ThreadId creator) : creator_(creator) {}
ThreadSettings ThreadSettings::of_this_thread() { return ThreadSettings(0); }
ThreadSettings ThreadSettings::of_main_thread() { return ThreadSettings(0); }
void ThreadSettings::adopt(ThreadId /*sibling*/) const {}
int ThreadSettings::cpu_count() const { return 2; }
std::optional<int> cgroup_cpu_limit(std::string_view /*root*/) { return 0; }

int Thread::start(void *(*main)(void *), void *arg, std::size_t /*stack_size*/) {
    if (model::conditions.starts_may_fail && model::choose(2) == 0) return EAGAIN;
    handle_ = model::start_thread(main, arg);
    return 0;
}

void Thread::join() {
    if (handle_) model::join_thread(static_cast<int>(*handle_));
    handle_.reset();
}

void Thread::detach() { handle_.reset(); }

void name_this_thread(std::string_view /*name*/) {}

void StackGauge::mark_top() {}
bool StackGauge::is_half_used() { return model::conditions.stacks_are_half_used; }

void after_thread_destructors(void (*last_words)(void *), void *arg) { last_words(arg); }

int repair_after_each_fork(void (* /*repair*/)()) { return 0; }
void detail::repair_if_child() {}

} // namespace thrmgr::sys
