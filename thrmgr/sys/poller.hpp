// Waiting for descriptors and for one alarm time: epoll and a timerfd.
#pragma once

#include <sys/epoll.h>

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

    [[nodiscard]] bool is_blank() const {
        return !(readable || writable || input_ended || broken || failed);
    }
};

// Any number of threads may use it at once.
class Poller {
public:
    struct Interest {
        bool read = false;
        bool write = false;
        bool end_of_input = false;

        bool operator==(const Interest &) const = default;
    };

    class Report {
    public:
        [[nodiscard]] std::uint64_t key() const { return event_.data.u64; }
        [[nodiscard]] Readiness readiness() const;

    private:
        friend class Poller;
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

    // A descriptor is reported if it is ready when it is added or armed, and then each time that
    // something happens to it. A broken or failed one is reported whatever the interest.
    int add(int fd, std::uint64_t key, Interest interest) const;
    int arm(int fd, std::uint64_t key, Interest interest) const;
    // Until it is armed again, it is reported once at most.
    void silence(int fd, std::uint64_t key) const;
    void remove(int fd) const;

    // Reports what the descriptors are now, whether or not that is news. `room` is no shorter than
    // `questions`, which are at most kMostQuestions. One that cannot be asked is reported as blank.
    struct Question {
        std::uint64_t key;
        int fd;
        Interest interest;
    };
    static constexpr std::size_t kMostQuestions = 64;
    static std::span<Report> probe(std::span<const Question> questions, std::span<Report> room);

    // kAlarmKey is reported from this time on, until the alarm is set anew.
    void set_alarm(Nanos time) const;

    // Each returns the part of `room` that it has filled. Looking does not block.
    std::span<Report> wait(std::span<Report> room) const { return collect(room, -1); }
    std::span<Report> look(std::span<Report> room) const { return collect(room, 0); }

private:
    std::span<Report> collect(std::span<Report> room, int timeout_ms) const;
    int control(int operation, int fd, std::uint64_t key, std::uint32_t events) const;

    int epoll_ = -1;
    int alarm_ = -1;
};

} // namespace thrmgr::sys
