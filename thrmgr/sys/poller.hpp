// Waiting for descriptors and for one deadline: epoll and a timerfd.
//
// The host may close either, and reuse its number, so each is checked before it is used. What was
// added is then lost, and the next add opens a new instance. No descriptor can wake a thread that
// sleeps in the old one: it has a time limit a little after the deadline, and whoever notices the
// loss before that cancels it.
#pragma once

#include <sys/epoll.h>

#include <optional>
#include <span>

#include "sys/descriptor.hpp"
#include "sys/lock.hpp"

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

    class Event {
    public:
        [[nodiscard]] std::uint64_t key() const { return event_.data.u64; }
        [[nodiscard]] Readiness readiness() const;

    private:
        friend class Poller;
        epoll_event event_;
    };

    static constexpr std::uint64_t kDeadlineKey = UINT64_MAX;

    // Each int result is 0 or the kernel's errno. Closing takes no lock.
    int open();
    void close();

    // False from when the loss of the instance is noticed until the next add.
    [[nodiscard]] bool is_open() const { return epoll_.last_number() >= 0; }
    // Whether the host has been found to have closed a descriptor since the last call.
    bool take_loss() { return lost_.load() && lost_.exchange(false); }

    // A descriptor is reported if it is ready when it is added or armed, and then each time that
    // something happens to it. A broken or failed one is reported whatever the interest.
    int add(int fd, std::uint64_t key, Interest interest);
    int arm(int fd, std::uint64_t key, Interest interest) const;
    // Until it is armed again, it is reported once at most.
    void silence(int fd, std::uint64_t key) const;
    void remove(int fd) const;

    // Reports what the descriptors are now, changed or not. `room` is no shorter than
    // `requests`, which are at most kMaxRequests. One that cannot be asked is reported as blank.
    struct Request {
        std::uint64_t key;
        int fd;
        Interest interest;
    };
    static constexpr std::size_t kMaxRequests = 64;
    static std::span<Event> probe(std::span<const Request> requests, std::span<Event> room);

    // kDeadlineKey is reported from this time on, until the deadline is set anew.
    void set_deadline(Nanos time);

    // Each returns the part of `room` that it has filled. poll_now does not block. One thread may
    // wait, under run_with_restarts. One that is not cancellable wakes often instead.
    std::span<Event> wait(std::span<Event> room, bool cancellable);
    [[nodiscard]] std::span<Event> poll_now(std::span<Event> room) const;

private:
    int control(int operation, int fd, std::uint64_t key, std::uint32_t events) const;
    void notice_losses() REQUIRES(mutex_);
    int open_missing() REQUIRES(mutex_);
    int reopen() REQUIRES(mutex_);
    [[nodiscard]] int wait_limit_ms(bool can_be_woken) const;

    Descriptor epoll_;
    Descriptor timer_fd_;
    Atomic<Nanos> deadline_{kNever};
    Atomic<bool> lost_{false};

    Mutex mutex_; // no other lock is taken under it
    std::optional<pthread_t> sleeper_ GUARDED_BY(mutex_);
};

} // namespace thrmgr::sys
