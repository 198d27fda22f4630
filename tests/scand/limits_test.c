/* A file that was not scanned in full is never called clean. */
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "daemon.h"

#define EXCEEDED "Not fully scanned: Heuristics.Limits.Exceeded."
#define FAILED "Not fully scanned: libclamav failed"

static void shell(const char *script) { run(text("sh -ec '%s'", script), 0); }

/* Of each scan command, so also after the engine has had the chance to cache a verdict. */
static void expect_error(const char *path, const char *reason) {
    const char *const commands[] = {"SCAN", "CONTSCAN", "MULTISCAN"};
    for (int i = 0; i < COUNT_OF(commands); i++) {
        const char *reply = ask(text("z%s %s|", commands[i], path));
        assert_contains(reply, reason);
        assert_contains(reply, " ERROR|");
        assert_int_equal(count_of(reply, "|"), 1);
    }
}

static void write_infected_after(const char *path, off_t padding) {
    write_file(path, "");
    assert_int_equal(truncate(path, padding), 0);
    shell(text("echo " INFECTED " >>%s", path));
}

SCAND_TEST(a_file_past_the_default_size_is_an_error) {
    write_infected_after("tree/large", 400 << 20);
    write_infected_after("huge", 5LL << 30);
    start_scand("");
    expect_error("tree/large", EXCEEDED "MaxScanSize");
    expect_error("tree", "tree/large: " EXCEEDED "MaxScanSize");
    expect_error("huge", EXCEEDED "MaxFileSize");
    assert_contains(run(CLAMDSCAN " --multiscan tree", 2), EXCEEDED "MaxScanSize");
}

SCAND_TEST(a_packed_file_past_the_size_is_an_error) {
    write_infected_after("large", 2 << 20);
    shell(
        "gzip -k large; bzip2 -k large; xz -k large; zip large.zip large; tar czf large.tgz large");
    shell("gcab -cz large.cab large; zip -Z bzip2 bzip2.zip large; zip cab.zip large.cab");
    const char *const archives[] = {"large.gz",  "large.bz2", "large.xz",  "large.zip",
                                    "large.tgz", "large.cab", "bzip2.zip", "cab.zip"};
    start_scand("--max-scansize 100000");
    for (int i = 0; i < COUNT_OF(archives); i++) expect_error(archives[i], EXCEEDED "MaxScanSize");
    stop_daemon();
    start_scand("");
    for (int i = 0; i < COUNT_OF(archives); i++)
        assert_contains(ask(text("zSCAN %s|", archives[i])), FOUND);
}

/* Each holds 100 clean files of 2 KiB, and then an infected one that only unpacking reveals. */
static void expect_archives_to_exceed(const char *option, const char *limit) {
    plant_tree(101, 1000);
    shell(
        "gzip <tree/0/0 >last; rm tree/0/0; zip -r many.zip tree last; tar cf many.tar tree last");
    start_scand(option);
    expect_error("many.zip", limit);
    expect_error("many.tar", limit);
    stop_daemon();
    start_scand("");
    assert_contains(ask("zSCAN many.zip|"), FOUND);
    assert_contains(ask("zSCAN many.tar|"), FOUND);
}

SCAND_TEST(too_many_bytes_in_all_are_an_error) {
    expect_archives_to_exceed("--max-scansize 200000", EXCEEDED "MaxScanSize");
}

SCAND_TEST(too_many_files_are_an_error) {
    expect_archives_to_exceed("--max-files 50", EXCEEDED "MaxFiles ");
}

SCAND_TEST(running_out_of_time_is_an_error) {
    write_infected_after("slow", 64 << 20); /* no machine unpacks that in a millisecond */
    shell("gzip -1 slow");
    start_scand("--max-scantime 1");
    expect_error("slow.gz", EXCEEDED "MaxScanTime");
}

SCAND_TEST(packing_too_deep_is_an_error) {
    write_infected_after("deep", 1000);
    shell("for i in $(seq 20); do bzip2 deep; mv deep.bz2 deep; done");
    start_scand("");
    expect_error("deep", EXCEEDED "MaxRecursion");
    stop_daemon();
    start_scand("--max-recursion 30");
    assert_string_equal(ask("zSCAN deep|"), "deep: " FOUND "|");
}

SCAND_TEST(what_is_skipped_hides_no_find) {
    write_infected_after("tree/large", 1 << 20);
    write_infected_after("tree/small", 1000);
    shell("zip -P password both.zip db/Marker.ndb; zip both.zip tree/small");
    start_scand("--max-scansize 100000");
    assert_string_equal(ask("zSCAN both.zip|"), "both.zip: " FOUND "|");
    assert_contains(ask("zSCAN tree|"), "tree/small: " FOUND);
    assert_int_equal(count_of(ask("zMULTISCAN tree|"), "|"), 2);
}

SCAND_TEST(a_reload_keeps_the_limits) {
    write_infected_after("large", 1 << 20);
    write_file("other", "another-marker");
    start_scand("--max-scansize 100000");
    add_signature("Other", "another-marker");
    assert_string_equal(ask("zRELOAD|"), "RELOADING|");
    WAIT_UNTIL(strstr(ask("zSCAN other|"), "FOUND"));
    expect_error("large", EXCEEDED "MaxScanSize");
}

/* By default libclamav skips its signatures for text above 20 MiB, and says nothing. */
SCAND_TEST(a_long_text_is_still_normalized) {
    write_file("db/text.ndb", "Test.Text:7:*:6c6f7564206d61726b6572\n");
    shell("{ echo LOUD MARKER; yes some words | head -c 21000000; } >long");
    start_scand("");
    assert_string_equal(ask("zSCAN long|"), "long: Test.Text.UNOFFICIAL FOUND|");
}

SCAND_TEST(an_encrypted_archive_is_an_error) {
    write_infected_after("secret", 1000);
    shell("zip -P password secret.zip secret");
    start_scand("");
    expect_error("secret.zip", "Not fully scanned: Heuristics.Encrypted.Zip");
}

SCAND_TEST(what_may_not_be_read_is_an_error) {
    /* Or a daemon that root starts could read anything. Other users have nothing to drop. */
    prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE);
    prctl(PR_CAPBSET_DROP, CAP_DAC_READ_SEARCH);
    write_file("tree/bad", INFECTED);
    start_scand("");
    assert_int_equal(chmod("tree/bad", 0), 0);
    expect_error("tree", "tree/bad: ");
    assert_int_equal(chmod("tree", 0400), 0);
    expect_error("tree", "Permission denied");
    assert_int_equal(chmod("tree", 0), 0);
    expect_error("tree", "Permission denied");
    assert_int_equal(chmod("tree", 0700), 0);
}

SCAND_TEST(a_missing_temporary_folder_is_an_error) {
    write_file("bad", INFECTED);
    assert_int_equal(setenv("TMPDIR", "temporary", 1), 0);
    start_scand("--threads 1");
    assert_int_equal(unsetenv("TMPDIR"), 0);
    expect_error("bad", FAILED);
    assert_int_equal(mkdir("temporary", 0700), 0);
    assert_string_equal(ask("zSCAN bad|"), "bad: " FOUND "|");
    assert_string_equal(ask("zSCAN clamd.conf|"), "clamd.conf: OK|");
}

static int lowest_free_descriptor(pid_t daemon) {
    int fd = 0;
    for (struct stat status; lstat(text("/proc/%d/fd/%d", daemon, fd), &status) == 0;) fd++;
    return fd;
}

SCAND_TEST(a_file_that_could_not_be_unpacked_is_not_remembered_as_clean) {
    write_infected_after("bad", 1000);
    shell("bzip2 bad");
    const pid_t daemon = start_scand("");
    const int held = hold_file("bad.bz2");
    const int scan = send_request("zSCAN bad.bz2|");
    WAIT_UNTIL(is_wanted(held));

    /* The blocked open has its number already, and the temporary file gets none. */
    struct rlimit usual;
    assert_int_equal(prlimit(daemon, RLIMIT_NOFILE, NULL, &usual), 0);
    const struct rlimit tight = {lowest_free_descriptor(daemon), usual.rlim_max};
    assert_int_equal(prlimit(daemon, RLIMIT_NOFILE, &tight, NULL), 0);
    release_file(held);
    assert_contains(read_to_end(scan), FAILED);

    assert_int_equal(prlimit(daemon, RLIMIT_NOFILE, &usual, NULL), 0);
    assert_string_equal(ask("zSCAN bad.bz2|"), "bad.bz2: " FOUND "|");
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
