// A descriptor of the library's own, in a process whose host may close it at any time, as
// closefrom(3) does, and then use its number for something else.
#pragma once

#include <cstdint>

namespace thrmgr::sys {

// Its const members may be called by any number of threads at once. No call takes a lock, logs or
// is a cancellation point, so all are safe in a fork handler.
class Descriptor {
public:
    Descriptor() = default;
    ~Descriptor() { close(); }
    Descriptor(const Descriptor &) = delete;
    Descriptor &operator=(const Descriptor &) = delete;

    // Takes the result of a call that opens a new file close-on-exec, in place of any earlier one.
    // Moves it above 2, since hosts overwrite the standard three. Returns 0 or an errno.
    int adopt(int opened);

    // The number, or -1 if there is none or the host has closed it. It costs a system call.
    [[nodiscard]] int get() const;

    // Leaves alone a number that the host has closed, and then returns false.
    bool close();

private:
    int number_ = -1;
    std::uint32_t serial_ = 0;
    int tag_ = 0;
};

} // namespace thrmgr::sys
