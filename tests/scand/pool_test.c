/* How scand shares its threads among clients. */
#include <poll.h>
#include <sys/stat.h>

#include "daemon.h"

static bool has_hung_up(int fd) {
    struct pollfd state = {.fd = fd};
    return poll(&state, 1, 0) == 1;
}

static void run_multiscans(const char *options, int clients) {
    int fds[clients];
    plant_tree(50, 5);
    start_scand(options);
    for (int i = 0; i < clients; i++) fds[i] = send_request("zMULTISCAN tree|");
    for (int i = 0; i < clients; i++) {
        const char *replies = read_to_end(fds[i]);
        assert_int_equal(count_of(replies, "|"), 10);
        for (int file = 0; file < 50; file += 5)
            assert_contains(replies, text("tree/0/%d: " FOUND, file));
    }
}

SCAND_TEST(multiscan_works_on_one_thread) { run_multiscans("--threads 1", 1); }

SCAND_TEST(more_multiscans_than_threads_all_finish) { run_multiscans("--threads 2", 8); }

SCAND_TEST(more_multiscans_than_the_queue_holds_all_finish) { run_multiscans("--threads 4", 100); }

SCAND_TEST(multiscan_scans_files_at_the_same_time) {
    write_file("tree/a", CLEAN);
    write_file("tree/b", CLEAN);
    const int first = hold_file("tree/a"), second = hold_file("tree/b");
    start_scand("--threads 2");
    const int scan = send_request("zMULTISCAN tree|");
    WAIT_UNTIL(is_wanted(first) && is_wanted(second));
    release_file(first);
    release_file(second);
    assert_string_equal(read_to_end(scan), "tree: OK|");
}

/* Every file is held until a worker asks for it, which counts the files that are scanned. */
SCAND_TEST(a_disconnect_cancels_the_scan) {
    enum { FILES = 100 };
    int held[FILES], opened = 0;
    for (int i = 0; i < FILES; i++) {
        write_file(text("tree/%d", i), CLEAN); /* so that no failed reply gives the client away */
        held[i] = hold_file(text("tree/%d", i));
    }
    start_scand("--threads 2");
    const int sockets = daemon_sockets();
    const int scan = send_request("zMULTISCAN tree|");
    for (int i = 0; !is_wanted(held[i]); i = (i + 1) % FILES) pause_briefly();
    close(scan);
    do {
        for (int i = 0; i < FILES; i++) {
            if (held[i] < 0 || !is_wanted(held[i])) continue;
            release_file(held[i]);
            held[i] = -1;
            opened++;
        }
        pause_briefly();
    } while (daemon_sockets() > sockets);
    assert_in_range(opened, 1, FILES / 2);
    assert_contains(ask("nSTATS\n"), "QUEUE: 0 items");
    for (int i = 0; i < FILES; i++)
        if (held[i] >= 0) release_file(held[i]);
}

SCAND_TEST(clients_that_leave_at_any_point_leave_nothing_behind) {
    plant_tree(100, 2);
    start_scand("--threads 3");
    const int sockets = daemon_sockets();
    const char *const requests[] = {"", "zMULTI", "zMULTISCAN tree|", "zIDSESSION|zSCAN tree|"};
    for (int i = 0; i < 200; i++) {
        char byte;
        const int fd = send_request(requests[i % 4]);
        if (i % 8 >= 6) assert_int_equal(read(fd, &byte, 1), 1);
        close(fd);
    }
    assert_string_equal(ask("zPING|"), "PONG|");
    WAIT_UNTIL(daemon_sockets() <= sockets);
}

/* Returns a scan with far more to say than its socket holds, once it has begun to say it. */
static int start_talkative_scan(int files) {
    const char *folder = "tree";
    for (int depth = 0; depth < 8; depth++) {
        folder = text("%s/%0250d", folder, 0);
        assert_int_equal(mkdir(folder, 0700), 0);
    }
    for (int i = 0; i < files; i++) write_file(text("%s/%d", folder, i), INFECTED);
    struct pollfd scan = {.fd = send_request("zMULTISCAN tree|"), .events = POLLIN};
    assert_int_equal(poll(&scan, 1, -1), 1);
    return scan.fd;
}

SCAND_TEST(a_client_that_does_not_read_holds_no_thread_and_loses_nothing) {
    start_scand("--threads 1");
    const int scan = start_talkative_scan(500);
    assert_int_equal(count_of(ask("zCONTSCAN tree|"), FOUND), 500);
    assert_false(has_hung_up(scan));
    assert_int_equal(count_of(read_to_end(scan), FOUND "|"), 500);
}

SCAND_TEST(the_idle_timer_ends_silent_and_deaf_clients_but_no_scan) {
    write_file("slow", CLEAN);
    const int held = hold_file("slow");
    start_scand("--threads 2 --idle-timeout 1");
    const int slow = send_request("zSCAN slow|");
    WAIT_UNTIL(is_wanted(held));
    const int deaf = start_talkative_scan(500);
    assert_string_equal(ask("zPI"), "");
    WAIT_UNTIL(has_hung_up(deaf));
    close(deaf);
    release_file(held);
    assert_string_equal(read_to_end(slow), "slow: OK|");
}

SCAND_TEST(stats_and_reloads_during_multiscans_disturb_nothing) {
    plant_tree(1000, 100);
    start_scand("--threads 4");
    for (int reports = 0, with_a_file = 0; reports < 2000 || with_a_file == 0;) {
        const int scan = send_request("zMULTISCAN tree|");
        assert_string_equal(ask("zRELOAD|"), "RELOADING|");
        while (!has_hung_up(scan)) {
            const char *stats = ask("zIDSESSION|zSTATS|zSTATS|zSTATS|zSTATS|zEND|");
            assert_int_equal(count_of(stats, "\nEND|"), 4);
            reports += 4;
            with_a_file += count_of(stats, " tree/");
        }
        assert_int_equal(count_of(read_to_end(scan), FOUND), 10);
    }
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
