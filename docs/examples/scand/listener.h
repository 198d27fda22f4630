/* The listening socket: a watch that turns each client into a connection. */
#ifndef SCAND_LISTENER_H
#define SCAND_LISTENER_H

#include "server.h"

/* Returns 0 or an errno value. When the pool closes, the listener removes its socket and ends. */
int listener_open(const struct server *server, const char *path);

#endif
