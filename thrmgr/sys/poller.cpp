#include "sys/poller.hpp"

#include <poll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

namespace thrmgr::sys {

static_assert(sizeof(Poller::Report) == sizeof(epoll_event));
static_assert(POLLIN == EPOLLIN && POLLOUT == EPOLLOUT && POLLRDHUP == EPOLLRDHUP &&
              POLLHUP == EPOLLHUP && POLLERR == EPOLLERR);

namespace {

std::uint32_t events_of(Poller::Interest interest) {
    std::uint32_t events = 0;
    if (interest.read) events |= EPOLLIN;
    if (interest.write) events |= EPOLLOUT;
    if (interest.end_of_input) events |= EPOLLRDHUP;
    return events;
}

} // namespace

Readiness Poller::Report::readiness() const {
    const auto has = [this](std::uint32_t flags) { return (event_.events & flags) != 0; };
    return {.readable = has(EPOLLIN),
            .writable = has(EPOLLOUT),
            .input_ended = has(EPOLLRDHUP),
            .broken = has(EPOLLHUP),
            .failed = has(EPOLLERR)};
}

int Poller::open() {
    epoll_ = epoll_create1(EPOLL_CLOEXEC);
    if (epoll_ < 0) return errno;
    alarm_ = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (alarm_ < 0) return errno;
    epoll_event event{.events = EPOLLIN, .data = {.u64 = kAlarmKey}};
    return epoll_ctl(epoll_, EPOLL_CTL_ADD, alarm_, &event) == 0 ? 0 : errno;
}

void Poller::close() {
    const NoCancel no_cancel;
    for (int *fd : {&epoll_, &alarm_}) {
        if (*fd >= 0) ::close(std::exchange(*fd, -1));
    }
}

int Poller::control(int operation, int fd, std::uint64_t key, std::uint32_t events) const {
    // A closed descriptor's number may be one of these by now.
    if (fd == alarm_ || fd == epoll_) return EBADF;
    epoll_event event{.events = events, .data = {.u64 = key}};
    return epoll_ctl(epoll_, operation, fd, &event) == 0 ? 0 : errno;
}

int Poller::add(int fd, std::uint64_t key, Interest interest) const {
    return control(EPOLL_CTL_ADD, fd, key, EPOLLET | events_of(interest));
}

int Poller::arm(int fd, std::uint64_t key, Interest interest) const {
    return control(EPOLL_CTL_MOD, fd, key, EPOLLET | events_of(interest));
}

void Poller::silence(int fd, std::uint64_t key) const {
    control(EPOLL_CTL_MOD, fd, key, EPOLLONESHOT);
}

void Poller::remove(int fd) const { control(EPOLL_CTL_DEL, fd, 0, 0); }

// poll(2) fails for want of memory, or with more descriptors than RLIMIT_NOFILE.
std::span<Poller::Report> Poller::probe(std::span<const Question> questions,
                                        std::span<Report> room) {
    std::array<pollfd, kMostQuestions> asked; // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::ranges::transform(questions, asked.begin(), [](const Question &question) {
        return pollfd{question.fd, static_cast<short>(events_of(question.interest)), 0};
    });
    const NoCancel no_cancel;
    const bool failed = !questions.empty() && poll(asked.data(), questions.size(), 0) < 0;
    std::size_t count = 0;
    for (std::size_t index = 0; index < questions.size(); ++index) {
        const auto events = static_cast<std::uint32_t>(asked[index].revents & ~POLLNVAL);
        if (events != 0 || failed)
            room[count++].event_ = {.events = events, .data = {.u64 = questions[index].key}};
    }
    return room.first(count);
}

// Setting a timerfd clears its count of expiries, so it is never read. A zero time disarms it.
void Poller::set_alarm(Nanos time) const {
    itimerspec setting{};
    if (time != kNever) setting.it_value = to_timespec(std::max<Nanos>(time, 1));
    timerfd_settime(alarm_, TFD_TIMER_ABSTIME, &setting, nullptr);
}

std::span<Poller::Report> Poller::collect(std::span<Report> room, int timeout_ms) const {
    const NoCancel no_cancel;
    const int count = epoll_wait(epoll_, reinterpret_cast<epoll_event *>(room.data()),
                                 static_cast<int>(room.size()), timeout_ms);
    return room.first(static_cast<std::size_t>(std::max(count, 0)));
}

} // namespace thrmgr::sys
