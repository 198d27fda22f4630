/* ClamAV's own clients against scand, and its own daemon beside it. */
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "daemon.h"

#define TMUX "tmux -f /dev/null -S tmux.socket"

/* Adds 5 infected files, and others that are clean or not to be scanned. */
static void plant_oddities(void) {
    write_file("tree/odd: %s \xff name", INFECTED);
    write_file("tree/.hidden", INFECTED);
    write_file("tree/empty", "");
    write_file("tree/mail",
               "From: a\nTo: b\nSubject: c\nMIME-Version: 1.0\n"
               "Content-Type: application/octet-stream\n"
               "Content-Transfer-Encoding: base64\n\n"
               "bWFya2VyLW9mLXRoZS1zY2FuZC10ZXN0cw==\n");
    run("gzip --keep tree/0/0 tree/0/1", 0);
    run("tar -czf tree/nested.tar.gz tree/0/0.gz", 0);
    assert_int_equal(mkdir("tree/nothing", 0700) | mkfifo("tree/pipe", 0600), 0);
    assert_int_equal(symlink("0/0", "tree/link") | symlink(".", "tree/loop"), 0);
}

static const char *verdicts(void) {
    static const struct {
        const char *path;
        int status;
    } targets[] = {{"tree", 1},       {"tree/0/0", 1},     {"tree/0/1", 0},
                   {"tree/empty", 0}, {"tree/nothing", 0}, {"tree/2", 0}};
    const char *all = "";
    for (int i = 0; i < 2 * COUNT_OF(targets); i++) {
        const char *mode = i % 2 ? "--multiscan" : "";
        const char *command = text(CLAMDSCAN " %s %s", mode, targets[i / 2].path);
        write_file("unsorted", run(command, targets[i / 2].status));
        all = text("%s%s\n%s", all, command, run("env LC_ALL=C sort unsorted", 0));
    }
    return all;
}

SCAND_TEST(verdicts_equal_those_of_clamd) {
    plant_tree(300, 150);
    plant_oddities();
    start_clamd("");
    const char *expected = verdicts(), *version = ask("zVERSION|");
    stop_daemon();
    assert_int_equal(count_of(expected, FOUND), 2 * (2 + 5 + 1));
    start_scand("");
    assert_string_equal(verdicts(), expected);
    assert_string_equal(ask("zVERSION|"), version);
}

static const char *replies_to_loose_commands(void) {
    const char *const commands[] = {"PING",
                                    "VERSION",
                                    "RELOAD",
                                    "SCAN tree/bad",
                                    "CONTSCAN tree/bad",
                                    "MULTISCAN tree/bad",
                                    "STATS",
                                    "IDSESSION",
                                    "END",
                                    "FROB",
                                    "PING x",
                                    "SCAN"};
    const char *const endings[] = {"|", "\n", "\r\n", ""};
    const char *all = ask("nPING\r\n");
    for (int i = 0; i < COUNT_OF(commands); i++)
        for (int j = 0; j < COUNT_OF(endings); j++)
            all = text("%s%s", all, ask(text("%s%s", commands[i], endings[j])));
    return all;
}

SCAND_TEST(commands_without_a_prefix_get_the_replies_of_clamd) {
    write_file("tree/bad", INFECTED);
    start_clamd("");
    const char *expected = replies_to_loose_commands();
    stop_daemon();
    assert_int_equal(count_of(expected, FOUND), 3 * 4);
    start_scand("");
    assert_string_equal(replies_to_loose_commands(), expected);
}

SCAND_TEST(clamd_refuses_multiscan_on_one_thread_and_scand_does_not) {
    write_file("tree/bad", INFECTED);
    start_clamd("MaxThreads 1");
    assert_contains(run(CLAMDSCAN " --multiscan tree", 2), "Not enough threads");
    stop_daemon();
    start_scand("--threads 1");
    assert_contains(run(CLAMDSCAN " --multiscan tree", 1), "tree/bad: " FOUND);
}

SCAND_TEST(clamdscan_pings) {
    start_scand("");
    assert_string_equal(run(CLAMDSCAN " --ping 1", 0), "PONG\n");
    stop_daemon();
    assert_contains(run(CLAMDSCAN " --ping 1", 21), "No response");
}

static bool screen_shows(const char *line_start, const char *line_end) {
    const char *line = strstr(run(TMUX " capture-pane -p", 0), line_start);
    const char *end = line ? strstr(line, text("%s\n", line_end)) : NULL;
    return end && !memchr(line, '\n', end - line);
}

SCAND_TEST(clamdtop_shows_the_pool_and_the_file_being_scanned) {
    write_file("tree/slow", CLEAN);
    const int held = hold_file("tree/slow");
    start_scand("--threads 7");
    const int scan = send_request("zMULTISCAN tree|");
    WAIT_UNTIL(is_wanted(held));

    const pid_t tmux = spawn(TMUX " -D </dev/null");
    WAIT_UNTIL(system(TMUX " -N show-options -s >/dev/null 2>&1") == 0);
    run(TMUX " -N new-session -d -x 120 -y 30 clamdtop --config-file=clamd.conf", 0);
    WAIT_UNTIL(screen_shows("Primary threads: ", " max  7"));
    WAIT_UNTIL(screen_shows(" MULTISCANFILE ", " tree/slow"));
    assert_int_equal(kill(tmux, SIGTERM), 0);
    assert_int_equal(waitpid(tmux, NULL, 0), tmux);

    release_file(held);
    assert_string_equal(read_to_end(scan), "tree: OK|");
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
