// A descriptor of the library's own, in a process whose host may close it at any time, as
// closefrom(3) does, and then use its number for something else.
#pragma once

#include <atomic>
#include <cstdint>

namespace thrmgr::sys {

// Any thread may ask for the number while one thread changes it. No call takes a lock, logs or is a
// cancellation point, so all are safe in a fork handler.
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
    [[nodiscard]] int get() const { return verified(identity_.load()); }
    // The same unchecked, which is good only for comparing.
    [[nodiscard]] int last_number() const { return identity_.load().number; }

    // Leaves alone a number that the host has closed, and then returns false.
    bool close();
    // True if the host has closed it. There is none afterwards, so that is true once.
    bool forget_if_lost() { return get() < 0 && !close(); }

private:
    struct alignas(std::uint64_t) Identity {
        int number;
        std::uint32_t serial;
    };
    static constexpr Identity kNone{-1, 0};

    static int verified(Identity identity);

    std::atomic<Identity> identity_{kNone};
};

} // namespace thrmgr::sys
