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

enum { ALONE = 1, IN_SESSION = 2 };

static const struct command {
    const char *name;
    unsigned where;
    enum scan_kind scan;
    void (*run)(struct conversation *conversation); /* NULL for a scan, which takes a path */
} COMMANDS[] = {
    {"PING", ALONE | IN_SESSION, .run = ping},
    {"VERSION", ALONE | IN_SESSION, .run = version},
    {"STATS", ALONE | IN_SESSION, .run = stats},
    {"RELOAD", ALONE, .run = reload},
    {"IDSESSION", ALONE, .run = begin_session},
    {"END", IN_SESSION, .run = end_session},
    {"SCAN", ALONE | IN_SESSION, .scan = SCAN_UNTIL_FOUND},
    {"CONTSCAN", ALONE, .scan = SCAN_EVERY_FILE},
    {"MULTISCAN", ALONE, .scan = SCAN_EVERY_FILE},
};

static void execute(struct conversation *conversation, char *line) {
    const char *name = strsep(&line, " "), *path = line;
    const unsigned where = conversation->in_session ? IN_SESSION : ALONE;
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
    refuse(conversation,
           where == ALONE ? "UNKNOWN COMMAND" : "Command invalid inside IDSESSION. ERROR");
}

bool protocol_step(struct conversation *conversation) {
    char *input = conversation->input;
    if (conversation->input_length == 0) return false;
    const char terminator = input[0] == 'z' ? '\0' : '\n';
    char *end = memchr(input, terminator, conversation->input_length);
    if (!end && conversation->input_length < sizeof conversation->input) return false;

    struct replies *replies = conversation->owner.replies;
    replies->terminator = terminator;
    if (conversation->in_session) replies->id++;
    if (!end) {
        refuse(conversation, "Command too long. ERROR");
    } else if (memchr(input, '\0', end - input)) {
        refuse(conversation, "Command holds a null byte. ERROR");
    } else {
        *end++ = '\0';
        execute(conversation, input[0] == 'z' || input[0] == 'n' ? input + 1 : input);
        conversation->input_length -= end - input;
        memmove(input, end, conversation->input_length);
    }
    return true;
}
