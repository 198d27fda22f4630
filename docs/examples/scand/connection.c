#include "connection.h"

#include <err.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "protocol.h"

struct connection {
    const struct server *server;
    int fd;
    thrmgr_strand_t *strand;
    thrmgr_watch_t *watch;
    thrmgr_timer_t *idle;
    bool closing; /* verdicts that were queued before the shutdown still arrive */
    struct replies replies;
    struct conversation conversation;
};

/* The strand's shutdown handler, so the last of its events. */
static void destroy(void *arg) {
    struct connection *connection = arg;
    thrmgr_watch_destroy(connection->watch);
    thrmgr_timer_destroy(connection->idle);
    if (connection->conversation.scan) scan_free(connection->conversation.scan);
    replies_send(&connection->replies, connection->fd);
    close(connection->fd);
    thrmgr_strand_release(connection->strand);
    free(connection->replies.bytes);
    free(connection);
}

static void hang_up(void *arg) {
    struct connection *connection = arg;
    connection->closing = true;
    thrmgr_strand_shutdown(connection->strand);
}

/* Does all that needs no waiting. Returns what the socket must be ready for next: THRMGR_HANGUP
 * while only a scan is awaited, or 0 if the conversation is over. Nothing new starts while replies
 * are unsent, so a client that does not read cannot make them pile up. */
static unsigned converse(struct connection *connection) {
    struct conversation *conversation = &connection->conversation;
    for (;;) {
        replies_send(&connection->replies, connection->fd);
        if (connection->closing || connection->replies.broken) return 0;
        if (connection->replies.length > 0) return THRMGR_WRITE;
        if (conversation->scan) {
            if (!scan_advance(conversation->scan)) return THRMGR_HANGUP;
            scan_free(conversation->scan);
            conversation->scan = NULL;
        } else if (conversation->over) {
            return 0;
        } else if (!protocol_step(conversation)) {
            return THRMGR_READ;
        }
    }
}

static unsigned advance(struct connection *connection) {
    const unsigned awaited = converse(connection);
    if (!awaited) hang_up(connection);
    const bool clients_turn = awaited & (THRMGR_READ | THRMGR_WRITE);
    thrmgr_timer_set(connection->idle, clients_turn ? connection->server->idle_timeout_ms : -1, 0);
    return awaited;
}

static void receive(struct connection *connection) {
    struct conversation *conversation = &connection->conversation;
    const ssize_t received = recv(connection->fd, conversation->input + conversation->input_length,
                                  sizeof conversation->input - conversation->input_length, 0);
    if (received > 0)
        conversation->input_length += received;
    else if (received == 0 || errno != EAGAIN)
        conversation->over = true;
}

/* THRMGR_HANGUP also comes from a client that has only finished sending, and awaits its replies. */
static bool has_left(int fd) {
    struct pollfd state = {.fd = fd};
    return poll(&state, 1, 0) == 1;
}

static unsigned on_ready(void *arg, int fd, unsigned ready) {
    struct connection *connection = arg;
    if (ready & THRMGR_READ) receive(connection);
    const unsigned awaited = advance(connection); /* a RELOAD counts even if its sender has left */
    if ((ready & THRMGR_HANGUP) && has_left(fd)) hang_up(connection);
    return awaited;
}

static void on_verdict(void *arg) {
    struct connection *connection = arg;
    thrmgr_watch_set(connection->watch, advance(connection));
}

/* The strand's first event. No callback can run before it has set everything up. */
static void start(void *arg) {
    struct connection *connection = arg;
    thrmgr_strand_t *strand = connection->strand;
    connection->conversation.owner = (struct scan_owner){.server = connection->server,
                                                         .strand = strand,
                                                         .replies = &connection->replies,
                                                         .on_verdict = on_verdict,
                                                         .arg = connection};
    if ((errno = thrmgr_timer_create(strand, connection->server->idle_timeout_ms, 0, hang_up,
                                     connection, &connection->idle)) ||
        (errno = thrmgr_watch_create(strand, connection->fd, THRMGR_READ, on_ready, connection,
                                     &connection->watch)) ||
        (errno = thrmgr_strand_on_shutdown(strand, destroy, connection))) {
        warn("cannot serve a client");
        destroy(connection);
    }
}

void connection_open(const struct server *server, int fd) {
    thrmgr_strand_config_t config = THRMGR_STRAND_CONFIG_INIT;
    config.name = "CLIENT";
    config.queue_max = server->fan_out;
    thrmgr_strand_t *strand;
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection || (errno = thrmgr_strand_create(server->pool, &config, &strand))) {
        warn("cannot serve a client");
        free(connection);
        close(fd);
        return;
    }
    connection->server = server;
    connection->fd = fd;
    connection->strand = strand;

    /* The connection has a reference of its own, as it may be gone before the submit returns. */
    thrmgr_strand_retain(strand);
    const thrmgr_job_t event = {.run = start, .arg = connection, .drop = destroy};
    if (thrmgr_strand_submit(strand, &event, 0) != 0) destroy(connection);
    thrmgr_strand_release(strand);
}
