// Writing to a descriptor whose reader may stall or leave.
#pragma once

#include <string_view>

#include "sys/deadline.hpp"

namespace thrmgr::sys {

// Writes everything, to a blocking or non-blocking descriptor, without leaving its flags changed
// or raising SIGPIPE. Returns 0, ETIMEDOUT, or the error of the write.
int write_all(int fd, std::string_view bytes, Deadline deadline);

} // namespace thrmgr::sys
