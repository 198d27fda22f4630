/* Echoes on a socket until it has been quiet for a while. A watch and a timer share one strand, so
 * the connection's state needs no lock. The program plays the client too, over a socket pair. */
#include <error.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <thrmgr.h>
#include <unistd.h>

enum { IDLE_MS = 200 };

struct connection {
    int fd;
    thrmgr_strand_t *strand;
    thrmgr_watch_t *watch;
    thrmgr_timer_t *idle;
    long echoed;
};

static void check(int result, const char *what) {
    if (result != 0) error(EXIT_FAILURE, result, "%s", what);
}

static void hang_up(void *arg) { thrmgr_strand_shutdown(((struct connection *)arg)->strand); }

/* A peer that does not read its echoes is hung up on. */
static unsigned on_readable(void *arg, int fd, unsigned ready) {
    struct connection *connection = arg;
    char bytes[512];
    const ssize_t length = recv(fd, bytes, sizeof bytes, MSG_DONTWAIT);
    (void)ready;
    if (length > 0 && send(fd, bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL) == length) {
        connection->echoed += length;
        thrmgr_timer_set(connection->idle, IDLE_MS, 0);
    } else {
        hang_up(connection);
    }
    return THRMGR_READ;
}

/* The one way out, whether the peer, the timer or the closing of the pool ends the connection. */
static void clean_up(void *arg) {
    struct connection *connection = arg;
    thrmgr_watch_destroy(connection->watch);
    thrmgr_timer_destroy(connection->idle);
    thrmgr_strand_release(connection->strand);
    printf("server: closing after %ld bytes\n", connection->echoed);
    close(connection->fd);
    free(connection);
}

/* An event of the strand, so no callback runs until the connection is whole. */
static void set_up(void *arg) {
    struct connection *c = arg;
    if (thrmgr_strand_on_shutdown(c->strand, clean_up, c) != 0) {
        clean_up(c);
    } else if (thrmgr_timer_create(c->strand, IDLE_MS, 0, hang_up, c, &c->idle) != 0 ||
               thrmgr_watch_create(c->strand, c->fd, THRMGR_READ, on_readable, c, &c->watch) != 0) {
        hang_up(c);
    }
}

static void serve(threadpool_t *pool, int fd) {
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection) abort();
    connection->fd = fd;
    const thrmgr_job_t event = {.run = set_up, .arg = connection, .drop = clean_up};
    check(thrmgr_strand_create(pool, NULL, &connection->strand), "cannot create a strand");
    check(thrmgr_strand_submit(connection->strand, &event, 0), "cannot submit an event");
}

int main(void) {
    static const char greeting[] = "hello";
    char reply[sizeof greeting] = "";
    threadpool_t *pool = NULL;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) return EXIT_FAILURE;
    if (write(ends[0], greeting, sizeof greeting) != sizeof greeting) return EXIT_FAILURE;
    check(thrmgr_create(NULL, &pool), "cannot create a pool");
    serve(pool, ends[1]);

    if (read(ends[0], reply, sizeof reply) != sizeof reply) return EXIT_FAILURE;
    printf("client: got \"%s\"\n", reply);
    const int timed_out = read(ends[0], reply, sizeof reply) == 0;
    thrmgr_destroy(pool);
    return timed_out ? EXIT_SUCCESS : EXIT_FAILURE;
}
