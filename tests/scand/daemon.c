#include "daemon.h"

#include <glob.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

static pid_t running;

pid_t spawn(const char *command) {
    const char *line = text("exec %s", command);
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execl("/bin/sh", "sh", "-c", line, NULL);
        _exit(127);
    }
    return child;
}

static void expect_exit(pid_t child, int expected, const char *log) {
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (status == W_EXITCODE(expected, 0)) return;
    fputs(read_file(log), stderr);
    fail_msg("the wait status is %#x, not that of exit(%d)", status, expected);
}

char *run(const char *command, int status) {
    expect_exit(spawn(text("%s >output 2>&1", command)), status, "output");
    return read_file("output");
}

static int try_to_connect(void) {
    const struct sockaddr_un address = {AF_UNIX, "socket"};
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(fd, (const struct sockaddr *)&address, sizeof address) == 0) return fd;
    close(fd);
    return -1;
}

static void start(const char *command, const char *settings) {
    char here[256];
    assert_non_null(getcwd(here, sizeof here));
    write_file("clamd.conf", text("LocalSocket %s/socket\nDatabaseDirectory %s/db\n"
                                  "Foreground yes\n%s\n",
                                  here, here, settings));
    running = spawn(text("%s >log 2>&1", command));
    int fd;
    WAIT_UNTIL((fd = try_to_connect()) >= 0 || waitpid(running, NULL, WNOHANG) != 0);
    if (fd < 0) fail_msg("the daemon does not start: %s", read_file("log"));
    assert_int_equal(write(fd, "nPING\n", 6), 6);
    assert_string_equal(read_to_end(fd), "PONG\n");
}

pid_t start_scand(const char *options) {
    start(text(SCAND " %s", options), "");
    return running;
}

void start_clamd(const char *settings) { start("clamd --config-file=clamd.conf", settings); }

void stop_daemon(void) {
    if (!running) return;
    const pid_t child = running;
    running = 0;
    assert_int_equal(kill(child, SIGTERM), 0);
    expect_exit(child, 0, "log");
    assert_int_not_equal(access("socket", F_OK), 0);
}

void kill_daemon(void) {
    assert_true(running > 0);
    assert_int_equal(kill(running, SIGKILL), 0);
    assert_int_equal(waitpid(running, NULL, 0), running);
    running = 0;
}

/* The log of a daemon that a failed test has left behind may hold the reason. */
__attribute__((destructor)) static void show_log(void) {
    if (running) fputs(read_file("log"), stderr);
}

int daemon_sockets(void) {
    glob_t found;
    assert_int_equal(glob(text("/proc/%d/fd/*", running), GLOB_NOSORT, NULL, &found), 0);
    int count = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat status;
        count += stat(found.gl_pathv[i], &status) == 0 && S_ISSOCK(status.st_mode);
    }
    globfree(&found);
    return count;
}

int send_request(const char *request) {
    const int fd = try_to_connect();
    assert_true(fd >= 0);
    char *bytes = text("%s", request);
    const size_t length = strlen(bytes);
    for (size_t i = 0; i < length; i++)
        if (bytes[i] == '|') bytes[i] = '\0';
    if (length > 0) assert_int_equal(send(fd, bytes, length, MSG_NOSIGNAL), length);
    return fd;
}

char *ask(const char *request) { return read_to_end(send_request(request)); }

void assert_contains(const char *haystack, const char *needle) {
    if (!strstr(haystack, needle)) fail_msg("\"%s\" is not in \"%s\"", needle, haystack);
}
