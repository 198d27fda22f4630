/* How scand starts, reloads and ends. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "daemon.h"

#define NEWER "a-newer-marker"

static int times_logged(const char *message) { return count_of(read_file("log"), message); }

static bool finds_newer(void) { return count_of(ask("zSCAN newer|"), "Test.Newer") == 1; }

SCAND_TEST(the_socket_is_for_its_owner_alone) {
    const mode_t mask = umask(0);
    start_scand("");
    umask(mask);
    struct stat status;
    assert_int_equal(stat("socket", &status), 0);
    assert_int_equal(status.st_mode & (S_IRWXG | S_IRWXO), 0);
}

SCAND_TEST(bad_arguments_get_a_reason) {
    assert_contains(run("\"$SCAND\" --socket socket", 2), "usage");
    assert_contains(run(SCAND " --frob", 2), "usage");
    assert_contains(run(SCAND " --threads 0", 2), "--threads is from 1");
    assert_contains(run(SCAND " --threads 2x", 2), "--threads is from 1");
    assert_contains(run(SCAND " --database missing", 1), "cannot load missing");
    assert_contains(run(SCAND " --database tree", 1), "cannot load tree");
    assert_contains(run(text(SCAND " --socket %0200d", 0), 1), "File name too long");
}

SCAND_TEST(only_an_abandoned_socket_is_replaced) {
    write_file("precious", CLEAN);
    assert_contains(run(SCAND " --socket precious", 1), "Address already in use");
    assert_string_equal(read_file("precious"), CLEAN);
    start_scand("");
    assert_contains(run(SCAND, 1), "Address already in use");
    assert_string_equal(ask("zPING|"), "PONG|");
    kill_daemon();
    start_scand("");
}

SCAND_TEST(clients_wait_while_descriptors_run_out) {
    const pid_t scand = start_scand("");
    struct rlimit usual;
    assert_int_equal(prlimit(scand, RLIMIT_NOFILE, NULL, &usual), 0);
    const struct rlimit none = {3, usual.rlim_max};
    assert_int_equal(prlimit(scand, RLIMIT_NOFILE, &none, NULL), 0);
    const int client = send_request("zPING|");
    WAIT_UNTIL(times_logged("cannot accept a client") > 0);
    assert_int_equal(prlimit(scand, RLIMIT_NOFILE, &usual, NULL), 0);
    assert_string_equal(read_to_end(client), "PONG|");
}

SCAND_TEST(a_changed_database_is_noticed) {
    write_file("newer", NEWER);
    start_scand("--threads 1");
    assert_false(finds_newer());
    add_signature("Newer", NEWER);
    WAIT_UNTIL(finds_newer());
}

/* The regular check does not notice a removed file, so only the command can have this effect. */
SCAND_TEST(clamdscan_reloads_the_database) {
    write_file("newer", NEWER);
    add_signature("Newer", NEWER);
    start_scand("");
    assert_true(finds_newer());
    assert_int_equal(unlink("db/Newer.ndb"), 0);
    run(CLAMDSCAN " --reload", 0);
    WAIT_UNTIL(strcmp(ask("zSCAN newer|"), "newer: OK|") == 0);
}

SCAND_TEST(a_broken_database_leaves_the_old_one_in_use) {
    write_file("bad", INFECTED);
    start_scand("");
    write_file("db/broken.ndb", "no signature\n");
    assert_string_equal(ask("zRELOAD|"), "RELOADING|");
    WAIT_UNTIL(times_logged("cannot load db") > 0);
    assert_string_equal(ask("zSCAN bad|"), "bad: " FOUND "|");
}

/* Returns the connection of a scan that has its engine, and is stuck until the file is released. */
static int start_stuck_scan(const char *path, const char *content, int *held) {
    write_file(path, content);
    *held = hold_file(path);
    const int scan = send_request(text("zSCAN %s|", path));
    WAIT_UNTIL(is_wanted(*held));
    return scan;
}

/* Only the database that each stuck scan began with knows its file. */
SCAND_TEST(a_reload_waits_for_no_scan_and_each_scan_keeps_its_database) {
    int first_held, second_held;
    write_file("newer", NEWER);
    start_scand("--threads 3");
    const int first = start_stuck_scan("first", INFECTED, &first_held);

    assert_int_equal(unlink("db/Marker.ndb"), 0);
    add_signature("Newer", NEWER);
    assert_string_equal(ask("zRELOAD|"), "RELOADING|");
    WAIT_UNTIL(finds_newer());
    const int second = start_stuck_scan("second", NEWER, &second_held);

    add_signature("Newest", "the-newest-marker");
    assert_int_equal(unlink("db/Newer.ndb"), 0);
    assert_string_equal(ask("zRELOAD|"), "RELOADING|");
    WAIT_UNTIL(strcmp(ask("zSCAN newer|"), "newer: OK|") == 0);

    release_file(first_held);
    assert_string_equal(read_to_end(first), "first: " FOUND "|");
    release_file(second_held);
    assert_string_equal(read_to_end(second), "second: Test.Newer.UNOFFICIAL FOUND|");
}

SCAND_TEST(an_old_database_is_freed_once_its_last_scan_ends) {
    int held;
    start_scand("--threads 2");
    const int scan = start_stuck_scan("slow", INFECTED, &held);
    for (int reloads = 1; reloads <= 3; reloads++) {
        assert_string_equal(ask("zRELOAD|"), "RELOADING|");
        WAIT_UNTIL(times_logged("database reloaded") == reloads);
    }
    WAIT_UNTIL(times_logged("old database freed") >= 2);
    assert_int_equal(times_logged("old database freed"), 2);
    release_file(held);
    assert_string_equal(read_to_end(scan), "slow: " FOUND "|");
    WAIT_UNTIL(times_logged("old database freed") == 3);
}

SCAND_TEST(sigterm_ends_connections_and_calls_no_unfinished_scan_clean) {
    write_file("tree/a", CLEAN);
    write_file("tree/b", CLEAN);
    const int first = hold_file("tree/a"), second = hold_file("tree/b");
    const pid_t scand = start_scand("--threads 4");
    const int idle = send_request("zIDSESSION|"), scan = send_request("zSCAN tree|");
    WAIT_UNTIL(is_wanted(first) || is_wanted(second));
    assert_string_equal(ask("zRELOAD|"), "RELOADING|");
    assert_int_equal(kill(scand, SIGTERM), 0);
    assert_string_equal(read_to_end(idle), "");
    release_file(first);
    release_file(second);
    assert_contains(read_to_end(scan), "tree: Scan incomplete: ");
}

SCAND_TEST(sigterm_in_the_midst_of_many_scans_is_clean) {
    int scans[20];
    plant_tree(300, 10);
    start_scand("--threads 4");
    for (int i = 0; i < COUNT_OF(scans); i++) scans[i] = send_request("zMULTISCAN tree|");
    char byte;
    for (int i = 0; i < COUNT_OF(scans); i++) assert_int_equal(read(scans[i], &byte, 1), 1);
    stop_daemon();
    for (int i = 0; i < COUNT_OF(scans); i++) {
        const char *replies = read_to_end(scans[i]);
        if (count_of(replies, FOUND) < 30) assert_contains(replies, "Scan incomplete");
    }
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
