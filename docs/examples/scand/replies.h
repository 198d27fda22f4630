/* The replies that a client has yet to take. */
#ifndef SCAND_REPLIES_H
#define SCAND_REPLIES_H

#include <stdbool.h>
#include <stddef.h>

struct replies {
    char *bytes;
    size_t length;
    unsigned id;     /* of the current command in a session, else 0 */
    char terminator; /* of the current command */
    bool broken;     /* a reply is lost, for want of memory or of a reader */
};

/* Adds "ID: PATH: TEXT", without the ID if it is 0, and without the path if it is NULL. */
void replies_add(struct replies *replies, const char *path, const char *text);

/* Sends what the socket takes without blocking. */
void replies_send(struct replies *replies, int fd);

#endif
