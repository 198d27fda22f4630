// How many CPUs the process's control groups let it use.
#pragma once

#include <optional>
#include <string_view>

namespace thrmgr::sys {

// The tightest CPU quota on the process's cgroup or any parent, v1 or v2, rounded up to whole CPUs;
// 0 if there is none. `root` is put before every path, and is empty for the real system.
// Nothing if there is no memory.
std::optional<int> cgroup_cpu_limit(std::string_view root);

} // namespace thrmgr::sys
