#include "sys/input.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sys/primitives.hpp"

namespace thrmgr::sys {

namespace {

int socket_option(int fd, int name) {
    int value = -1;
    socklen_t length = sizeof value;
    getsockopt(fd, SOL_SOCKET, name, &value, &length);
    return value;
}

// Not sockatmark(3): glibc's passes the kernel an uninitialised int, which Valgrind reports.
bool is_at_urgent_mark(int fd) {
    int answer = 0;
    return ioctl(fd, SIOCATMARK, &answer) == 0 && answer == 1;
}

// An empty message differs from the end of the input only by a sender or by control data, except
// on a local datagram socket, whose input has no end.
bool can_peek(int fd, int type) {
    char byte = 0;
    iovec room{&byte, 1};
    sockaddr_storage sender{};
    msghdr message{};
    message.msg_name = &sender;
    message.msg_namelen = sizeof sender;
    message.msg_iov = &room;
    message.msg_iovlen = 1;
    const ssize_t got = recvmsg(fd, &message, MSG_PEEK | MSG_DONTWAIT);
    if (got != 0 || type == SOCK_STREAM) return got > 0;
    return sender.ss_family != AF_UNSPEC || (message.msg_flags & MSG_CTRUNC) != 0 ||
           (type == SOCK_DGRAM && socket_option(fd, SO_DOMAIN) == AF_UNIX);
}

} // namespace

Input input_left(int fd) {
    const NoCancel no_cancel;
    // This goes first, since it makes a terminal take in what is still on its way.
    pollfd state{fd, POLLIN, 0};
    if (poll(&state, 1, 0) >= 0 && (state.revents & POLLIN) == 0) return Input::none;
    int count = 0;
    const bool counted = ioctl(fd, FIONREAD, &count) == 0;
    if (counted && count > 0) return Input::some;

    // A terminal that still answers is readable only with cause, such as a status in packet mode.
    if (!is_socket(fd))
        return counted && state.revents == (POLLIN | POLLHUP) && isatty(fd) != 0 ? Input::some
                                                                                 : Input::none;

    // The count stops at TCP's urgent mark, and at the end of the first datagram.
    const int type = socket_option(fd, SO_TYPE);
    if (counted && type == SOCK_STREAM && !is_at_urgent_mark(fd)) return Input::none;
    if ((state.revents & POLLERR) != 0) return Input::behind_error;
    return can_peek(fd, type) ? Input::some : Input::none;
}

bool is_socket(int fd) {
    struct stat status {};
    return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode);
}

} // namespace thrmgr::sys
