// What is left to read from a descriptor that has hung up. poll(2) does not say: most kinds are
// readable from then on, with or without data.
#pragma once

namespace thrmgr::sys {

enum class Input {
    none,
    some,
    behind_error // a look would take the socket's pending error, which is for its reader
};

// It neither blocks nor takes anything. A kind that cannot tell has none.
Input input_left(int fd);

bool is_socket(int fd);

} // namespace thrmgr::sys
