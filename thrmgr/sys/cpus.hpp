// How many CPUs the process's control groups let it use.
#pragma once

#include <string>

namespace thrmgr::sys {

// The tightest CPU quota on the process's cgroup or any parent, v1 or v2, rounded up to whole CPUs;
// 0 if there is none. `root` is put before every path, and is empty for the real system.
// Throws std::bad_alloc.
int cgroup_cpu_limit(const std::string &root);

} // namespace thrmgr::sys
