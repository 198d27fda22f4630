/* What scand answers to each command, well formed or not. */
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "daemon.h"

SCAND_TEST(a_reply_ends_as_its_command_does) {
    start_scand("");
    assert_string_equal(ask("zPING|"), "PONG|");
    assert_string_equal(ask("nPING\n"), "PONG\n");
    assert_string_equal(ask("PING\n"), "PONG\n");
    assert_contains(ask("zSTATS|"), "\nEND|");
    assert_contains(ask("nSTATS\n"), "\nEND\n");
}

SCAND_TEST(a_command_without_a_prefix_may_end_in_any_way) {
    write_file("tree/bad", INFECTED);
    start_scand("");
    const char *const endings[] = {"|", "\n", "\r\n", "", "\r", "|more", "\nPING\n"};
    for (int i = 0; i < COUNT_OF(endings); i++) {
        assert_string_equal(ask(text("PING%s", endings[i])), "PONG\n");
        assert_string_equal(ask(text("SCAN tree%s", endings[i])), "tree/bad: " FOUND "\n");
        assert_string_equal(ask(text("nIDSESSION\nnPING\r\nPING%s", endings[i])),
                            "1: PONG\n2: Command invalid inside IDSESSION. ERROR\n");
    }
    assert_string_equal(ask(text("SCAN %09000d", 0)), "Command too long. ERROR\n");
}

SCAND_TEST(the_reload_that_freshclam_sends_takes_effect) {
    add_signature("Other", "another-marker");
    write_file("tree/bad", INFECTED);
    start_scand("");
    /* The periodic check does not notice a removal, so only the command can. */
    assert_int_equal(unlink("db/Marker.ndb"), 0);
    assert_string_equal(ask("RELOAD|"), "RELOADING\n");
    WAIT_UNTIL(strcmp(ask("zSCAN tree|"), "tree: OK|") == 0);
}

SCAND_TEST(a_command_may_arrive_byte_by_byte) {
    start_scand("");
    const int fd = send_request("");
    for (const char *byte = "nPING\n"; *byte; byte++) {
        int unread;
        assert_int_equal(write(fd, byte, 1), 1);
        WAIT_UNTIL(ioctl(fd, TIOCOUTQ, &unread) != 0 || unread == 0);
    }
    assert_string_equal(read_to_end(fd), "PONG\n");
}

SCAND_TEST(an_unknown_command_gets_an_error) {
    start_scand("");
    const char *const commands[] = {"",      "FROB", "ping",     "PINGS", "PING x",
                                    "SCAN ", "SCAN", "INSTREAM", "END",   "%s%n"};
    for (int i = 0; i < COUNT_OF(commands); i++) {
        assert_string_equal(ask(text("z%s|", commands[i])), "UNKNOWN COMMAND|");
        assert_string_equal(ask(text("n%s\n", commands[i])), "UNKNOWN COMMAND\n");
    }
    assert_string_equal(ask("nSCAN tree|/more\n"), "Command holds a null byte. ERROR\n");
}

SCAND_TEST(an_overlong_command_gets_an_error) {
    start_scand("");
    assert_string_equal(ask(text("zSCAN %09000d|", 0)), "Command too long. ERROR|");
    assert_string_equal(ask(text("nIDSESSION\nn%09000d", 0)), "1: Command too long. ERROR\n");
    assert_contains(ask(text("zMULTISCAN %04095d|", 0)), "0: File path check failure: ");
}

SCAND_TEST(a_session_numbers_its_replies_until_the_end) {
    write_file("tree/bad", INFECTED);
    write_file("tree/good", CLEAN);
    start_scand("");
    assert_string_equal(ask("zIDSESSION|zSCAN tree/bad|nPING\nzSCAN tree/good|zEND|zPING|"),
                        "1: tree/bad: " FOUND "|2: PONG\n3: tree/good: OK|");
    assert_contains(ask("nIDSESSION\nnPING\nnSTATS\nnEND\n"), "1: PONG\n2: POOLS: ");
    assert_string_equal(ask("nIDSESSION\nnMULTISCAN tree\nnPING\n"),
                        "1: Command invalid inside IDSESSION. ERROR\n");
}

SCAND_TEST(scan_stops_at_the_first_find_and_the_others_go_on) {
    plant_tree(200, 10);
    start_scand("");
    assert_int_equal(count_of(ask("zSCAN tree|"), FOUND), 1);
    assert_int_equal(count_of(ask("zCONTSCAN tree|"), FOUND), 20);
    assert_int_equal(count_of(ask("zMULTISCAN tree|"), FOUND), 20);
}

SCAND_TEST(what_cannot_be_scanned_is_an_error_and_never_ok) {
    assert_int_equal(mkfifo("tree/pipe", 0600) | symlink("nowhere", "tree/dangling"), 0);
    start_scand("");
    assert_string_equal(ask("zSCAN missing|"),
                        "missing: File path check failure: No such file or directory. ERROR|");
    assert_string_equal(ask("zSCAN tree/pipe|"), "tree/pipe: Not supported file type ERROR|");
    assert_contains(ask("zSCAN tree/dangling|"), " ERROR|");
}

SCAND_TEST(a_link_is_followed_only_if_it_is_asked_for) {
    write_file("bad", INFECTED);
    assert_int_equal(symlink("../bad", "tree/link") | symlink(".", "tree/loop"), 0);
    start_scand("");
    assert_string_equal(ask("zMULTISCAN tree|"), "tree: OK|");
    assert_string_equal(ask("zSCAN tree/link|"), "tree/link: " FOUND "|");
}

SCAND_TEST(an_odd_file_name_comes_back_unchanged) {
    start_scand("");
    const char *const names[] = {" two  spaces ", "%s%n", "a: OK",           "-x",
                                 "\xff\xfe\t\r",  "a\nb", text("%0255d", 0), "gr\xc3\xbcn"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        const char *path = text("tree/%s", names[i]);
        write_file(path, INFECTED);
        assert_string_equal(ask(text("zSCAN %s|", path)), text("%s: " FOUND "|", path));
        assert_string_equal(ask("zMULTISCAN tree|"), text("%s: " FOUND "|", path));
        assert_int_equal(unlink(path), 0);
    }
}

SCAND_TEST(a_file_name_cannot_forge_a_line) {
    write_file("tree/a: OK\nEND\nb", INFECTED);
    const int held = hold_file("tree/a: OK\nEND\nb");
    start_scand("--threads 2");
    const int scan = send_request("nMULTISCAN tree\n");
    WAIT_UNTIL(is_wanted(held));
    const char *stats = ask("nSTATS\n");
    assert_contains(stats, " tree/a: OK\\x0aEND\\x0ab\n");
    assert_int_equal(count_of(stats, "\nEND\n"), 1);
    release_file(held);
    assert_string_equal(read_to_end(scan), "tree/a: OK\\x0aEND\\x0ab: " FOUND "\n");
}

SCAND_TEST(a_client_that_has_only_finished_sending_gets_its_replies) {
    plant_tree(200, 10);
    start_scand("");
    const int scan = send_request("zMULTISCAN tree|");
    const int session = send_request("zIDSESSION|zSCAN tree/0/0|zPING|");
    assert_int_equal(shutdown(scan, SHUT_WR) | shutdown(session, SHUT_WR), 0);
    assert_int_equal(count_of(read_to_end(scan), FOUND), 20);
    assert_string_equal(read_to_end(session), "1: tree/0/0: " FOUND "|2: PONG|");
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
