/* One client: a strand with a watch on its socket and an idle timer. Only the strand's events touch
 * a connection, so it needs no lock, and it holds no thread while it waits. */
#ifndef SCAND_CONNECTION_H
#define SCAND_CONNECTION_H

#include "server.h"

/* Takes over a non-blocking socket. The connection frees itself when its strand shuts down. */
void connection_open(const struct server *server, int fd);

#endif
