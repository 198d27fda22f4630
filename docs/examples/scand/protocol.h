/* clamd's commands: from the bytes of one client to its replies and scans. */
#ifndef SCAND_PROTOCOL_H
#define SCAND_PROTOCOL_H

#include <limits.h>
#include <stdbool.h>

#include "scan.h"

struct conversation {
    struct scan_owner owner;
    struct scan *scan; /* under way; the next command waits for it */
    bool in_session;
    bool over; /* no more commands are taken */
    size_t input_length;
    char input[sizeof "zMULTISCAN " + PATH_MAX];
};

/* Takes the first command from the input and acts on it. Returns false if none is complete. */
bool protocol_step(struct conversation *conversation);

#endif
