// Takes the place of thrmgr/sys/thread_settings.cpp, fork.cpp, cpus.cpp and unwind.cpp.
#include "model/shim/system.hpp"

#include "sys/primitives.hpp"

#include "sys/cpus.hpp"
#include "sys/fork.hpp"
#include "sys/thread_settings.hpp"
#include "sys/unwind.hpp"

namespace thrmgr::sys {

ThreadId this_thread_id() { return 0; }
ThreadSettings::ThreadSettings(ThreadId creator) : creator_(creator) {}
ThreadSettings ThreadSettings::of_this_thread() { return ThreadSettings(0); }
ThreadSettings ThreadSettings::of_main_thread() { return ThreadSettings(0); }
void ThreadSettings::adopt(ThreadId /*sibling*/) const {}
int ThreadSettings::cpu_count() const { return 2; }
std::optional<int> cgroup_cpu_limit(std::string_view /*root*/) { return 0; }

void call_terminating_on_exception(void (*callback)(void *, int), void *arg, int status) {
    callback(arg, status);
}

int repair_after_each_fork(void (* /*repair*/)()) { return 0; }
void detail::repair_if_child() {}

} // namespace thrmgr::sys
