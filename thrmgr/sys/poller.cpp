#include "sys/poller.hpp"

#include <poll.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define UNDER_ASAN
#endif
#elif defined(__SANITIZE_ADDRESS__)
#define UNDER_ASAN
#endif
#ifdef UNDER_ASAN
#include <sanitizer/asan_interface.h>
#endif

namespace thrmgr::sys {

static_assert(sizeof(Poller::Event) == sizeof(epoll_event));
static_assert(POLLIN == EPOLLIN && POLLOUT == EPOLLOUT && POLLRDHUP == EPOLLRDHUP &&
              POLLHUP == EPOLLHUP && POLLERR == EPOLLERR);

namespace {

// How late a deadline is reported if its timerfd has been closed.
constexpr Nanos kDeadlineGrace = 20 * kMillisecond;

// Setting a timerfd clears its count of expiries, so it is never read. A zero time disarms it.
void set_timer(int fd, Nanos time) {
    itimerspec setting{};
    if (time != kNever) setting.it_value = to_timespec(std::max<Nanos>(time, 1));
    timerfd_settime(fd, TFD_TIMER_ABSTIME, &setting, nullptr);
}

// AddressSanitizer does not see a cancellation, and would keep the marks of the frames it unwinds.
void prepare_for_unwinding() {
#ifdef UNDER_ASAN
    __asan_handle_no_return();
#endif
}

int fetch(int epoll, std::span<Poller::Event> room, int timeout_ms) {
    auto *events = reinterpret_cast<epoll_event *>(room.data());
    const auto size = static_cast<int>(room.size());
    if (timeout_ms != 0) prepare_for_unwinding();
    return epoll_wait(epoll, events, size, timeout_ms);
}

std::uint32_t events_of(Poller::Interest interest) {
    std::uint32_t events = 0;
    if (interest.read) events |= EPOLLIN;
    if (interest.write) events |= EPOLLOUT;
    if (interest.end_of_input) events |= EPOLLRDHUP;
    return events;
}

} // namespace

Readiness Poller::Event::readiness() const {
    const auto has = [this](std::uint32_t flags) { return (event_.events & flags) != 0; };
    return {.readable = has(EPOLLIN),
            .writable = has(EPOLLOUT),
            .input_ended = has(EPOLLRDHUP),
            .broken = has(EPOLLHUP),
            .failed = has(EPOLLERR)};
}

int Poller::open() {
    const Guard guard(mutex_);
    deadline_.store(kNever);
    return open_missing();
}

int Poller::open_missing() {
    int error = is_open() ? 0 : epoll_.adopt(epoll_create1(EPOLL_CLOEXEC));
    if (error == 0 && timer_fd_.last_number() < 0)
        error = timer_fd_.adopt(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
    if (error != 0) return error;
    epoll_event event{.events = EPOLLIN, .data = {.u64 = kDeadlineKey}};
    if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, timer_fd_.get(), &event) == 0) return 0;
    error = errno;
    timer_fd_.close(); // so that the next try adds it
    return error;
}

// The new timerfd fires at once, so that the events thread sets the deadline anew.
int Poller::reopen() {
    notice_losses();
    if (is_open() && timer_fd_.last_number() >= 0) return 0;
    const int error = open_missing();
    if (error == 0) set_timer(timer_fd_.get(), 0);
    return error;
}

void Poller::notice_losses() {
    const bool epoll_lost = epoll_.forget_if_lost();
    if (!timer_fd_.forget_if_lost() && !epoll_lost) return;
    lost_.store(true);
    if (sleeper_) pthread_cancel(*sleeper_);
    sleeper_.reset();
}

void Poller::close() {
    for (Descriptor *descriptor : {&epoll_, &timer_fd_}) {
        if (!descriptor->close()) lost_.store(true);
    }
}

int Poller::control(int operation, int fd, std::uint64_t key, std::uint32_t events) const {
    const int epoll = epoll_.get();
    // A closed descriptor's number may be one of these by now.
    if (epoll < 0 || fd == epoll || (fd == timer_fd_.last_number() && fd == timer_fd_.get()))
        return EBADF;
    epoll_event event{.events = events, .data = {.u64 = key}};
    return epoll_ctl(epoll, operation, fd, &event) == 0 ? 0 : errno;
}

int Poller::add(int fd, std::uint64_t key, Interest interest) {
    const std::uint32_t events = EPOLLET | events_of(interest);
    if (const int error = control(EPOLL_CTL_ADD, fd, key, events); error != EBADF) return error;
    const Guard guard(mutex_);
    if (const int error = reopen()) return error == ENOMEM ? ENOMEM : EMFILE;
    return control(EPOLL_CTL_ADD, fd, key, events);
}

int Poller::arm(int fd, std::uint64_t key, Interest interest) const {
    return control(EPOLL_CTL_MOD, fd, key, EPOLLET | events_of(interest));
}

void Poller::silence(int fd, std::uint64_t key) const {
    control(EPOLL_CTL_MOD, fd, key, EPOLLONESHOT);
}

void Poller::remove(int fd) const { control(EPOLL_CTL_DEL, fd, 0, 0); }

// poll(2) fails for want of memory, or with more descriptors than RLIMIT_NOFILE.
std::span<Poller::Event> Poller::probe(std::span<const Request> requests, std::span<Event> room) {
    std::array<pollfd, kMaxRequests> asked; // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::ranges::transform(requests, asked.begin(), [](const Request &request) {
        return pollfd{request.fd, static_cast<short>(events_of(request.interest)), 0};
    });
    const NoCancel no_cancel;
    const bool failed = !requests.empty() && poll(asked.data(), requests.size(), 0) < 0;
    std::size_t count = 0;
    for (std::size_t index = 0; index < requests.size(); ++index) {
        const auto events = static_cast<std::uint32_t>(asked[index].revents & ~POLLNVAL);
        if (events != 0 || failed)
            room[count++].event_ = {.events = events, .data = {.u64 = requests[index].key}};
    }
    return room.first(count);
}

void Poller::set_deadline(Nanos time) {
    deadline_.store(time);
    if (const int timer = timer_fd_.get(); timer >= 0) return set_timer(timer, time);
    const Guard guard(mutex_);
    notice_losses();
    if (const int timer = timer_fd_.get(); timer >= 0)
        set_timer(timer, time); // it was just reopened
}

int Poller::wait_limit_ms(bool can_be_woken) const {
    const Nanos time = can_be_woken ? deadline_.load() : 0;
    if (time == kNever) return -1;
    const Nanos limit = std::max<Nanos>(time - now(), 0) + kDeadlineGrace;
    return static_cast<int>(std::min<Nanos>(limit / kMillisecond, INT_MAX));
}

std::span<Poller::Event> Poller::wait(std::span<Event> room, bool cancellable) {
    const auto allow_cancel = [cancellable](bool allow) {
        if (cancellable)
            pthread_setcancelstate(allow ? PTHREAD_CANCEL_ENABLE : PTHREAD_CANCEL_DISABLE, nullptr);
    };
    // A request that came too late for the last wait must act before this thread is the sleeper.
    allow_cancel(true);
    prepare_for_unwinding();
    pthread_testcancel();
    allow_cancel(false);

    int epoll = -1;
    int limit_ms = 0;
    {
        const Guard guard(mutex_);
        notice_losses();
        if (!is_open()) return {};
        const bool has_timer = timer_fd_.last_number() >= 0 || reopen() == 0;
        epoll = epoll_.last_number();
        limit_ms = wait_limit_ms(cancellable && has_timer);
        if (cancellable) sleeper_ = pthread_self();
    }
    allow_cancel(true);
    int count = fetch(epoll, room, limit_ms);
    allow_cancel(false);
    if (count == 0) room[count++].event_ = {.events = EPOLLIN, .data = {.u64 = kDeadlineKey}};
    const Guard guard(mutex_);
    sleeper_.reset();
    return room.first(static_cast<std::size_t>(std::max(count, 0)));
}

std::span<Poller::Event> Poller::poll_now(std::span<Event> room) const {
    const NoCancel no_cancel;
    const int epoll = epoll_.get();
    return room.first(static_cast<std::size_t>(epoll < 0 ? 0 : std::max(fetch(epoll, room, 0), 0)));
}

} // namespace thrmgr::sys
