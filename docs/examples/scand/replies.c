#include "replies.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

static const char ESCAPED_NEWLINE[] = "\\x0a";

void replies_add(struct replies *replies, const char *path, const char *text) {
    const size_t most = sizeof "4294967295: : " + strlen(text) +
                        (path ? strlen(path) * strlen(ESCAPED_NEWLINE) : 0);
    char *bytes = realloc(replies->bytes, replies->length + most);
    if (!bytes) {
        replies->broken = true;
        return;
    }
    char *end = bytes + replies->length;
    if (replies->id) end += sprintf(end, "%u: ", replies->id);
    /* A file's name must not be able to end its reply and forge the next. */
    for (const char *next = path; next && *next; next++) {
        if (*next == replies->terminator)
            end = stpcpy(end, ESCAPED_NEWLINE);
        else
            *end++ = *next;
    }
    end += sprintf(end, "%s%s", path ? ": " : "", text);
    *end++ = replies->terminator;
    replies->bytes = bytes;
    replies->length = end - bytes;
}

void replies_send(struct replies *replies, int fd) {
    if (replies->length == 0) return;
    const ssize_t sent = send(fd, replies->bytes, replies->length, MSG_NOSIGNAL);
    if (sent >= 0) {
        replies->length -= sent;
        memmove(replies->bytes, replies->bytes + sent, replies->length);
    } else if (errno != EAGAIN) {
        replies->broken = true;
    }
}
