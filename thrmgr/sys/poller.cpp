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

static_assert(sizeof(Poller::Report) == sizeof(epoll_event));
static_assert(POLLIN == EPOLLIN && POLLOUT == EPOLLOUT && POLLRDHUP == EPOLLRDHUP &&
              POLLHUP == EPOLLHUP && POLLERR == EPOLLERR);

namespace {

// How late an alarm is if its timerfd has been closed.
constexpr Nanos kAlarmGrace = 20 * kMillisecond;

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

int fetch(int epoll, std::span<Poller::Report> room, int timeout_ms) {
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

Readiness Poller::Report::readiness() const {
    const auto has = [this](std::uint32_t flags) { return (event_.events & flags) != 0; };
    return {.readable = has(EPOLLIN),
            .writable = has(EPOLLOUT),
            .input_ended = has(EPOLLRDHUP),
            .broken = has(EPOLLHUP),
            .failed = has(EPOLLERR)};
}

int Poller::open() {
    const Guard guard(mutex_);
    alarm_time_.store(kNever);
    return open_missing();
}

int Poller::open_missing() {
    int error = is_open() ? 0 : epoll_.adopt(epoll_create1(EPOLL_CLOEXEC));
    if (error == 0 && alarm_.last_number() < 0)
        error = alarm_.adopt(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
    if (error != 0) return error;
    epoll_event event{.events = EPOLLIN, .data = {.u64 = kAlarmKey}};
    if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, alarm_.get(), &event) == 0) return 0;
    error = errno;
    alarm_.close(); // so that the next try adds it
    return error;
}

// The alarm rings at once, so that its owner sets it anew.
int Poller::reopen() {
    notice_losses();
    if (is_open() && alarm_.last_number() >= 0) return 0;
    const int error = open_missing();
    if (error == 0) set_timer(alarm_.get(), 0);
    return error;
}

void Poller::notice_losses() {
    const bool epoll_lost = epoll_.forget_if_lost();
    if (!alarm_.forget_if_lost() && !epoll_lost) return;
    lost_.store(true);
    if (sleeper_) pthread_cancel(*sleeper_);
    sleeper_.reset();
}

void Poller::close() {
    for (Descriptor *descriptor : {&epoll_, &alarm_}) {
        if (!descriptor->close()) lost_.store(true);
    }
}

int Poller::control(int operation, int fd, std::uint64_t key, std::uint32_t events) const {
    const int epoll = epoll_.get();
    // A closed descriptor's number may be one of these by now.
    if (epoll < 0 || fd == epoll || (fd == alarm_.last_number() && fd == alarm_.get()))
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

void Poller::set_alarm(Nanos time) {
    alarm_time_.store(time);
    if (const int alarm = alarm_.get(); alarm >= 0) return set_timer(alarm, time);
    const Guard guard(mutex_);
    notice_losses();
    if (const int alarm = alarm_.get(); alarm >= 0) set_timer(alarm, time); // it was just reopened
}

int Poller::wait_limit_ms(bool can_be_woken) const {
    const Nanos time = can_be_woken ? alarm_time_.load() : 0;
    if (time == kNever) return -1;
    const Nanos limit = std::max<Nanos>(time - now(), 0) + kAlarmGrace;
    return static_cast<int>(std::min<Nanos>(limit / kMillisecond, INT_MAX));
}

std::span<Poller::Report> Poller::wait(std::span<Report> room, bool cancellable) {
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
        const bool has_alarm = alarm_.last_number() >= 0 || reopen() == 0;
        epoll = epoll_.last_number();
        limit_ms = wait_limit_ms(cancellable && has_alarm);
        if (cancellable) sleeper_ = pthread_self();
    }
    allow_cancel(true);
    int count = fetch(epoll, room, limit_ms);
    allow_cancel(false);
    if (count == 0) room[count++].event_ = {.events = EPOLLIN, .data = {.u64 = kAlarmKey}};
    const Guard guard(mutex_);
    sleeper_.reset();
    return room.first(static_cast<std::size_t>(std::max(count, 0)));
}

std::span<Poller::Report> Poller::look(std::span<Report> room) const {
    const NoCancel no_cancel;
    const int epoll = epoll_.get();
    return room.first(static_cast<std::size_t>(epoll < 0 ? 0 : std::max(fetch(epoll, room, 0), 0)));
}

} // namespace thrmgr::sys
