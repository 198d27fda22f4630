#include "protocol.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "database.h"

static void reply(struct conversation *conversation, const char *text) {
    replies_add(conversation->owner.replies, NULL, text);
}

static void refuse(struct conversation *conversation, const char *text) {
    reply(conversation, text);
    conversation->over = true;
}

static void ping(struct conversation *conversation) { reply(conversation, "PONG"); }

static void version(struct conversation *conversation) {
    char text[64];
    snprintf(text, sizeof text, "ClamAV %s", cl_retver());
    reply(conversation, text);
}

static void stats(struct conversation *conversation) {
    char *text;
    thrmgr_setactivetask(NULL, "STATS");
    if (thrmgr_format_stats(THRMGR_FORMAT_CLAMD, &text) != 0) {
        refuse(conversation, "Out of memory. ERROR");
        return;
    }
    text[strlen(text) - 1] = '\0'; /* the command's terminator replaces the last newline */
    reply(conversation, text);
    free(text);
}

static void reload(struct conversation *conversation) {
    database_reload(conversation->owner.server->database);
    reply(conversation, "RELOADING");
}

static void begin_session(struct conversation *conversation) { conversation->in_session = true; }

static void end_session(struct conversation *conversation) { conversation->over = true; }

/* Where a command may stand. A BARE one has no prefix, and is never part of a session. */
enum { BARE = 1, ALONE = 2, IN_SESSION = 4 };

static const char NOT_IN_SESSION[] = "Command invalid inside IDSESSION. ERROR";

static const struct command {
    const char *name;
    unsigned where;
    enum scan_kind scan;
    void (*run)(struct conversation *conversation); /* NULL for a scan, which takes a path */
} COMMANDS[] = {
    {"PING", BARE | ALONE | IN_SESSION, .run = ping},
    {"VERSION", BARE | ALONE | IN_SESSION, .run = version},
    {"STATS", ALONE | IN_SESSION, .run = stats},
    {"RELOAD", BARE | ALONE, .run = reload},
    {"IDSESSION", ALONE, .run = begin_session},
    {"END", IN_SESSION, .run = end_session},
    {"SCAN", BARE | ALONE | IN_SESSION, .scan = SCAN_UNTIL_FOUND},
    {"CONTSCAN", BARE | ALONE, .scan = SCAN_EVERY_FILE},
    {"MULTISCAN", BARE | ALONE, .scan = SCAN_EVERY_FILE},
};

static void execute(struct conversation *conversation, char *line, bool is_bare) {
    const char *name = strsep(&line, " "), *path = line;
    const unsigned where = is_bare ? BARE : conversation->in_session ? IN_SESSION : ALONE;
    for (size_t i = 0; i < sizeof COMMANDS / sizeof *COMMANDS; i++) {
        const struct command *command = &COMMANDS[i];
        const bool arguments_fit = command->run ? !path : path && *path;
        if (strcmp(name, command->name) != 0 || !arguments_fit || !(command->where & where))
            continue;
        if (command->run)
            command->run(conversation);
        else
            conversation->scan = scan_new(&conversation->owner, command->scan, path);
        if (!conversation->in_session) conversation->over = true;
        return;
    }
    refuse(conversation, conversation->in_session ? NOT_IN_SESSION : "UNKNOWN COMMAND");
}

/* Returns where the first command ends, or NULL if its end has not come. As in clamd, a bare one
 * needs no terminator: it is whatever has arrived. */
static char *find_end(struct conversation *conversation, bool is_bare, char terminator) {
    char *input = conversation->input;
    const size_t length = conversation->input_length;
    if (!is_bare) return memchr(input, terminator, length);
    for (size_t i = 0; i < length; i++)
        if (input[i] == '\n' || input[i] == '\0') return input + i;
    return length < sizeof conversation->input ? input + length : NULL;
}

bool protocol_step(struct conversation *conversation) {
    char *input = conversation->input;
    if (conversation->input_length == 0) return false;
    const char terminator = input[0] == 'z' ? '\0' : '\n';
    const bool is_bare = input[0] != 'z' && input[0] != 'n';
    char *end = find_end(conversation, is_bare, terminator);
    if (!end && conversation->input_length < sizeof conversation->input) return false;

    struct replies *replies = conversation->owner.replies;
    replies->terminator = terminator;
    if (conversation->in_session) replies->id++;
    if (!end) {
        refuse(conversation, "Command too long. ERROR");
    } else if (memchr(input, '\0', end - input)) {
        refuse(conversation, "Command holds a null byte. ERROR");
    } else if (is_bare && conversation->in_session) {
        refuse(conversation, NOT_IN_SESSION);
    } else {
        *end = '\0';
        for (char *at = end; terminator == '\n' && at > input && at[-1] == '\r';) *--at = '\0';
        execute(conversation, is_bare ? input : input + 1, is_bare);
        const size_t taken = is_bare ? conversation->input_length : (size_t)(end + 1 - input);
        conversation->input_length -= taken;
        memmove(input, input + taken, conversation->input_length);
    }
    return true;
}
