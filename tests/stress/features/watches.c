/* Watches: every byte is reported, and no callback meets a descriptor that has been closed. */
#include <sys/socket.h>

#include "strands.h"

static int destroy_watch(source_t *source) {
    const int answer = thrmgr_watch_destroy(source->watch);
    CHECK(close(source->fd) == 0);
    return answer;
}

static unsigned read_a_byte(void *arg, int fd, unsigned ready) {
    source_t *source = arg;
    CHECK(source->watch != NULL && fd == source->fd && ready != 0 && !GET(source->destroyed));
    char byte;
    const ssize_t count = recv(fd, &byte, 1, MSG_DONTWAIT);
    CHECK(count >= 0 || errno == EAGAIN);
    if (count > 0) ADD(source->bytes_read, 1);
    source_called(source);
    return THRMGR_READ;
}

static void talk_to(source_t *source, int peer) {
    int sent = 0;
    do {
        if (!source->may_destroy_itself && one_in(3)) {
            source_accepts(source, thrmgr_watch_set(source->watch, 0));
            dawdle();
            source_accepts(source, thrmgr_watch_set(source->watch, THRMGR_READ));
        }
        const ssize_t count = send(peer, "abc", 1 + below(3), MSG_NOSIGNAL | MSG_DONTWAIT);
        CHECK(count > 0 || source->may_destroy_itself);
        sent += count;
        source_await(source, &source->bytes_read, sent);
    } while (one_in(3));
    if (one_in(3)) shutdown(peer, SHUT_RDWR);
    dawdle();
    source_destroy(source);
}

ACTION(use_a_watch, 15) {
    source_t *source = source_new(destroy_watch);
    if (source == NULL) return;
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    source->fd = ends[0];
    if (source_accepts(source, thrmgr_watch_create(source->line->strand, ends[0], THRMGR_READ,
                                                   read_a_byte, source, &source->watch))) {
        talk_to(source, ends[1]);
    } else {
        CHECK(close(ends[0]) == 0);
    }
    CHECK(close(ends[1]) == 0);
}
