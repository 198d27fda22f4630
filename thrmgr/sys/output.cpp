#include "sys/output.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>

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

bool becomes_writable(int fd, Nanos within) {
    pollfd request{fd, POLLOUT, 0};
    const timespec limit = to_timespec(within);
    return ppoll(&request, 1, &limit, nullptr) > 0;
}

ssize_t write_without_blocking(int fd, std::string_view bytes) {
    const ssize_t sent = send(fd, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0 || errno != ENOTSOCK) return sent;
    // A writable pipe takes PIPE_BUF bytes without blocking. An empty write checks the descriptor.
    const bool writable = becomes_writable(fd, 0);
    const ssize_t written = write_without_sigpipe(fd, bytes.substr(0, writable ? PIPE_BUF : 0));
    if (written != 0) return written;
    errno = EAGAIN;
    return -1;
}

} // namespace

int write_all(int fd, std::string_view bytes, Deadline deadline) {
    const NoCancel no_cancel;
    while (!bytes.empty()) {
        const ssize_t written = write_without_blocking(fd, bytes);
        if (written >= 0) {
            bytes.remove_prefix(static_cast<std::size_t>(written));
            continue;
        }
        if (errno != EAGAIN && errno != EINTR) return errno;
        const Nanos left = deadline.time() - now();
        if (left <= 0) return ETIMEDOUT;
        becomes_writable(fd, left);
    }
    return 0;
}

} // namespace thrmgr::sys
