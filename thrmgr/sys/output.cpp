#include "sys/output.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>

#include "sys/descriptor.hpp"

namespace thrmgr::sys {

namespace {

// write(2) has no MSG_NOSIGNAL, so the signal is held back and then taken.
ssize_t write_without_sigpipe(int fd, std::string_view bytes) {
    sigset_t sigpipe;
    sigset_t previous;
    sigset_t pending;
    sigemptyset(&sigpipe);
    sigaddset(&sigpipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &sigpipe, &previous);
    sigpending(&pending);

    const ssize_t written = write(fd, bytes.data(), bytes.size());
    const int error = errno;
    if (written < 0 && error == EPIPE && sigismember(&pending, SIGPIPE) == 0) {
        const timespec at_once{};
        sigtimedwait(&sigpipe, nullptr, &at_once);
    }
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    errno = error;
    return written;
}

ssize_t send_without_blocking(int fd, std::string_view bytes) {
    return send(fd, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

// The last resort, since all who share the open file see the flag during the write. Threads take
// turns, or one would clear it under another. The turn holds a process id so that a child of a fork
// can tell that its holder is gone.
ssize_t write_with_flag_set(int fd, std::string_view bytes) {
    static constinit std::atomic<pid_t> turn{0};
    const pid_t self = getpid();
    if (turn.exchange(self) == self) {
        errno = EAGAIN;
        return -1;
    }
    const int flags = fcntl(fd, F_GETFL);
    const bool blocks = flags >= 0 && (flags & O_NONBLOCK) == 0;
    if (blocks) fcntl(fd, F_SETFL, flags | O_NONBLOCK);
    const ssize_t written = write_without_sigpipe(fd, bytes);
    const int error = errno;
    if (blocks) fcntl(fd, F_SETFL, flags);
    turn.store(0);
    errno = error;
    return written;
}

// Opening /dev/ptmx, /dev/tty or another kind of device again may give a different one.
bool can_reopen(int fd, const struct stat &status) {
    const int flags = fcntl(fd, F_GETFL);
    if ((flags & O_ACCMODE) == O_RDONLY || (flags & O_NONBLOCK) != 0) return false;
    unsigned device = 0;
    return S_ISFIFO(status.st_mode) ||
           (isatty(fd) != 0 && ioctl(fd, TIOCGDEV, &device) == 0 && device == status.st_rdev);
}

// Gives an open file with flags of its own, unless /proc, permission or a descriptor is lacking.
bool reopen_without_blocking(int fd, Descriptor &reopened) {
    std::array<char, 40> path{};
    (void)std::snprintf(path.data(), path.size(), "/proc/thread-self/fd/%d", fd);
    return reopened.adopt(open(path.data(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)) == 0;
}

template <typename Write>
int write_until(int fd, std::string_view bytes, Deadline deadline, Write write_some) {
    for (bool was_writable = false; !bytes.empty();) {
        const ssize_t written = write_some(bytes);
        if (written > 0) {
            bytes.remove_prefix(static_cast<std::size_t>(written));
            was_writable = false;
            continue;
        }
        if (written < 0 && errno != EAGAIN && errno != EINTR) return errno;
        const Nanos left = deadline.time() - now();
        if (left <= 0) return ETIMEDOUT;
        // A terminal that another writer holds is writable and yet takes nothing. Only a pause
        // keeps that from being a spin.
        pollfd request{was_writable ? -1 : fd, POLLOUT, 0};
        const timespec limit = to_timespec(was_writable ? std::min(left, kMillisecond) : left);
        was_writable = ppoll(&request, 1, &limit, nullptr) > 0;
    }
    return 0;
}

} // namespace

// Asking poll first would not do: it does not say how much fits, and another writer may come first.
int write_all(int fd, std::string_view bytes, Deadline deadline) {
    const NoCancel no_cancel;
    struct stat status {};
    if (fstat(fd, &status) != 0) return errno;
    Descriptor reopened;
    auto *write_some = write_with_flag_set;
    if (S_ISSOCK(status.st_mode)) {
        write_some = send_without_blocking;
    } else if (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode)) {
        write_some = write_without_sigpipe;
    } else if (can_reopen(fd, status) && reopen_without_blocking(fd, reopened)) {
        return write_until(fd, bytes, deadline, [&](std::string_view rest) {
            return write_without_sigpipe(reopened.get(), rest);
        });
    }
    return write_until(fd, bytes, deadline,
                       [&](std::string_view rest) { return write_some(fd, rest); });
}

} // namespace thrmgr::sys
