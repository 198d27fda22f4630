/* Runs scand, which $SCAND names, or clamd in the scratch folder, and talks to it on ./socket. */
#ifndef TESTS_SCAND_DAEMON_H
#define TESTS_SCAND_DAEMON_H

#include "files.h"

/* A test in a scratch folder of its own. If it leaves a daemon running, that must stop cleanly. */
#define SCAND_TEST(name)           \
    static void name##_body(void); \
    TEST(name) {                   \
        enter_scratch();           \
        name##_body();             \
        stop_daemon();             \
        remove_scratch();          \
    }                              \
    static void name##_body(void)

#define SCAND "\"$SCAND\" --socket socket --database db"
#define CLAMDSCAN "clamdscan --config-file=clamd.conf --no-summary"

/* Starts a command of the shell, which does not outlive the test program. */
pid_t spawn(const char *command);

/* Runs one, expects its exit status, and returns all that it printed. */
char *run(const char *command, int status);

/* Each returns once the daemon answers. What it prints goes to ./log. */
pid_t start_scand(const char *options);
void start_clamd(const char *settings);

/* Sends SIGTERM, and expects status 0, which a sanitizer's report spoils, and no socket left. */
void stop_daemon(void);
void kill_daemon(void);

int daemon_sockets(void);

/* Connects and sends a request, in which | stands for a null byte. */
int send_request(const char *request);

/* The same, and returns all that the daemon sends until it hangs up. */
char *ask(const char *request);

void assert_contains(const char *haystack, const char *needle);

#endif
