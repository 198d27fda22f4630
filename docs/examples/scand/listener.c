#include "listener.h"

#include <err.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "connection.h"

enum { SOCKET_FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC, RETRY_MS = 100 };

struct listener {
    const struct server *server;
    const char *path; /* set once the socket file is ours to remove */
    int fd;
    thrmgr_strand_t *strand;
    thrmgr_watch_t *watch;
    thrmgr_timer_t *retry;
};

/* True of the socket file that a killed daemon leaves behind. */
static bool is_abandoned(const struct sockaddr_un *address) {
    struct stat status;
    if (lstat(address->sun_path, &status) != 0 || !S_ISSOCK(status.st_mode)) return false;
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (fd < 0) return false;
    const bool refused =
        connect(fd, (const struct sockaddr *)address, sizeof *address) && errno == ECONNREFUSED;
    close(fd);
    return refused;
}

static int listen_on(struct listener *listener, const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path) return ENAMETOOLONG;
    memcpy(address.sun_path, path, strlen(path));
    if (is_abandoned(&address)) unlink(path);
    listener->fd = socket(AF_UNIX, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (listener->fd < 0 || bind(listener->fd, (struct sockaddr *)&address, sizeof address) != 0)
        return errno;
    listener->path = path;
    return listen(listener->fd, SOMAXCONN) != 0 ? errno : 0;
}

static unsigned accept_client(void *arg, int fd, unsigned ready) {
    struct listener *listener = arg;
    (void)ready;
    const int client = accept4(fd, NULL, NULL, SOCKET_FLAGS);
    if (client >= 0) {
        connection_open(listener->server, client);
    } else if (errno != EAGAIN && errno != ECONNABORTED) {
        /* Out of descriptors, the socket stays readable: pause the watch, or it would spin. */
        warn("cannot accept a client");
        thrmgr_timer_set(listener->retry, RETRY_MS, 0);
        return 0;
    }
    return THRMGR_READ;
}

static void resume(void *arg) {
    struct listener *listener = arg;
    thrmgr_watch_set(listener->watch, THRMGR_READ);
}

/* Each callback uses the other's handle, so both are destroyed on the strand, at its shutdown. */
static void destroy(void *arg) {
    struct listener *listener = arg;
    thrmgr_watch_destroy(listener->watch);
    thrmgr_timer_destroy(listener->retry);
    thrmgr_strand_release(listener->strand);
    if (listener->path) unlink(listener->path);
    if (listener->fd >= 0) close(listener->fd);
    free(listener);
}

int listener_open(const struct server *server, const char *path) {
    struct listener *listener = malloc(sizeof *listener);
    if (!listener) return ENOMEM;
    *listener = (struct listener){.server = server, .fd = -1};
    thrmgr_strand_config_t config = THRMGR_STRAND_CONFIG_INIT;
    config.name = "ACCEPT";
    int error = listen_on(listener, path);
    if (!error) error = thrmgr_strand_create(server->pool, &config, &listener->strand);
    thrmgr_strand_t *strand = listener->strand;
    if (!error) error = thrmgr_timer_create(strand, -1, 0, resume, listener, &listener->retry);
    if (!error)
        error =
            thrmgr_watch_create(strand, listener->fd, 0, accept_client, listener, &listener->watch);
    if (!error) error = thrmgr_strand_on_shutdown(strand, destroy, listener);
    if (!error) return thrmgr_watch_set(listener->watch, THRMGR_READ);
    destroy(listener);
    return error;
}
