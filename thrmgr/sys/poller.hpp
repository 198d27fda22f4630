// Waiting for descriptors and for one alarm time: epoll and a timerfd.
#pragma once

#include <sys/epoll.h>

#include <array>
#include <span>

#include "sys/primitives.hpp"

namespace thrmgr::sys {

// What a descriptor was found to be.
struct Readiness {
    bool readable = false;
    bool writable = false;
    bool input_ended = false; // no more data will come, though some may be left
    bool broken = false;      // nor can any be sent
    bool failed = false;      // an error is pending
};

// Any thread may arm and set the alarm while one waits.
class Poller {
public:
    struct Interest {
        bool read = false;
        bool write = false;
        bool end_of_input = false;
    };

    class Report {
    public:
        [[nodiscard]] std::uint64_t key() const { return event_.data.u64; }
        [[nodiscard]] Readiness readiness() const;

    private:
        epoll_event event_;
    };

    static constexpr std::uint64_t kAlarmKey = UINT64_MAX;

    Poller() = default;
    ~Poller() { close(); }
    Poller(const Poller &) = delete;
    Poller &operator=(const Poller &) = delete;

    // Each int result is 0 or the kernel's errno.
    int open();
    void close();

    // A descriptor is reported once, and then not until it is armed again. A broken or failed one
    // is reported whatever the interest.
    int add(int fd, std::uint64_t key, Interest interest) const;
    int arm(int fd, std::uint64_t key, Interest interest) const;
    void remove(int fd) const;

    // kAlarmKey is reported from this time on, until the alarm is set anew.
    void set_alarm(Nanos time) const;

    // The reports last until the next call. Looking does not block.
    std::span<const Report> wait() { return collect(-1); }
    std::span<const Report> look() { return collect(0); }

private:
    std::span<const Report> collect(int timeout_ms);
    int control(int operation, int fd, std::uint64_t key, Interest interest) const;

    int epoll_ = -1;
    int alarm_ = -1;
    std::array<Report, 256> reports_{};
};

bool has_unread_bytes(int fd);
bool is_socket(int fd);

} // namespace thrmgr::sys
