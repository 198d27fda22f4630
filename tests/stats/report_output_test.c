/* How thrmgr_printstats delivers its text. */
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <termios.h>

#include "support/support.h"

enum { PIPE, SOCKET, KINDS, READER = 0, WRITER = 1, POOLS = 200 };

/* Opens a channel that holds far less than the report on POOLS pools. */
static void open_channel(int kind, int ends[2]) {
    const int small = 4096;
    if (kind == PIPE) {
        assert_int_equal(pipe(ends), 0);
        assert_true(fcntl(ends[WRITER], F_SETPIPE_SZ, small) >= small);
        return;
    }
    const int halved = small / 2; /* the kernel doubles it */
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    assert_int_equal(setsockopt(ends[WRITER], SOL_SOCKET, SO_SNDBUF, &halved, sizeof halved), 0);
}

static threadpool_t *pools[POOLS];

static void create_pools(void) {
    for (int i = 0; i < POOLS; i++) pools[i] = pool_new(1, 1);
}

static void destroy_pools(void) {
    for (int i = 0; i < POOLS; i++) thrmgr_destroy(pools[i]);
}

/* Closes the descriptor, and answers 0 or errno. */
static int print_and_close(int fd) {
    const int flags = fcntl(fd, F_GETFL);
    const int answer = thrmgr_printstats(fd, '$') == -1 ? errno : 0;
    EXPECT_EQ(fcntl(fd, F_GETFL), flags);
    close(fd);
    return answer;
}

static int make_print(const call_t *call) { return print_and_close(*(int *)call->arg); }

static void begin_printing(actor_t *printer, int *fd) {
    actor_start_thread(printer);
    actor_begin(printer, (call_t){.make = make_print, .arg = fd});
}

static size_t read_to_end(int fd, char *text, size_t size) {
    size_t length = 0;
    for (ssize_t got = 1; got > 0; length += got) {
        got = read(fd, text + length, size - length < 500 ? size - length : 500);
        assert_true(got >= 0);
    }
    close(fd);
    return length;
}

TEST(a_long_report_arrives_whole_in_a_file_a_pipe_or_a_socket_blocking_or_not) {
    static char expected[POOLS * 200];
    static char text[sizeof expected];
    FILE *file = tmpfile();
    create_pools();
    assert_int_equal(print_and_close(dup(fileno(file))), 0);
    const ssize_t length = pread(fileno(file), expected, sizeof expected, 0);
    assert_in_range(length, 3 * 4096, sizeof expected - 1);
    assert_string_equal(expected + length - 5, "\nEND$");
    assert_int_equal(fclose(file), 0);
    for (int i = 0; i < 2 * KINDS; i++) {
        actor_t printer = {0};
        int ends[2];
        open_channel(i % KINDS, ends);
        if (i >= KINDS) assert_int_equal(fcntl(ends[WRITER], F_SETFL, O_NONBLOCK), 0);
        begin_printing(&printer, &ends[WRITER]);
        assert_int_equal(read_to_end(ends[READER], text, sizeof text), length);
        assert_memory_equal(text, expected, length);
        assert_int_equal(actor_finish(&printer), 0);
    }
    destroy_pools();
}

TEST(a_reader_that_stalls_holds_up_only_its_own_report_and_that_fails) {
    actor_t printers[2 * KINDS] = {0};
    int ends[2 * KINDS][2];
    char first;
    create_pools();
    for (int i = 0; i < 2 * KINDS; i++) {
        open_channel(i % KINDS, ends[i]);
        if (i >= KINDS) assert_int_equal(fcntl(ends[i][WRITER], F_SETFL, O_NONBLOCK), 0);
        begin_printing(&printers[i], &ends[i][WRITER]);
        assert_int_equal(read(ends[i][READER], &first, 1), 1);
    }
    submit(pools[0], job_of(do_nothing, NULL));
    destroy_pools();
    assert_int_equal(print_and_close(open("/dev/null", O_WRONLY)), 0);
    for (int i = 0; i < 2 * KINDS; i++) {
        assert_int_equal(actor_finish(&printers[i]), ETIMEDOUT);
        close(ends[i][READER]);
    }
}

/* Neither side is read. `ends` gets the master and the slave. */
static void open_terminal(int ends[2]) {
    struct termios raw;
    ends[0] = posix_openpt(O_RDWR | O_NOCTTY);
    if (ends[0] < 0 || unlockpt(ends[0]) != 0) skip_because("there are no pseudo-terminals");
    ends[1] = open(ptsname(ends[0]), O_RDWR | O_NOCTTY);
    assert_int_equal(tcgetattr(ends[1], &raw), 0);
    cfmakeraw(&raw);
    assert_int_equal(tcsetattr(ends[1], TCSANOW, &raw), 0);
}

static int print_until_it_fails(const call_t *call) {
    while (thrmgr_printstats(*(int *)call->arg, '$') == 0) continue;
    return errno;
}

TEST(printers_that_share_a_stalled_terminal_or_pipe_all_time_out_and_leave_it_blocking) {
    enum { CHANNELS = 3, SHARERS = 3 };
    actor_t printers[CHANNELS * SHARERS] = {0};
    int ends[CHANNELS][2];
    open_terminal(ends[0]);
    open_terminal(ends[1]);
    open_channel(PIPE, ends[2]);
    int written[CHANNELS] = {ends[0][0], ends[1][1], ends[2][WRITER]};
    create_pools();
    for (int i = 0; i < COUNT_OF(printers); i++) {
        actor_start_thread(&printers[i]);
        actor_begin(&printers[i],
                    (call_t){.make = print_until_it_fails, .arg = &written[i % CHANNELS]});
    }
    for (int i = 0; i < COUNT_OF(printers); i++)
        assert_int_equal(actor_finish(&printers[i]), ETIMEDOUT);
    for (int i = 0; i < CHANNELS; i++) {
        assert_false(fcntl(written[i], F_GETFL) & O_NONBLOCK);
        close(ends[i][0]);
        close(ends[i][1]);
    }
    destroy_pools();
}

TEST(a_report_reaches_the_other_side_of_a_terminal) {
    for (int side = 0; side < 2; side++) {
        int ends[2];
        open_terminal(ends);
        assert_int_equal(thrmgr_printstats(ends[side], '$'), 0);
        for (char byte = 0; byte != '$';) assert_int_equal(read(ends[!side], &byte, 1), 1);
        close(ends[0]);
        close(ends[1]);
    }
}

static int print_to_nobody(int kind) {
    int ends[2];
    open_channel(kind, ends);
    close(ends[READER]);
    return print_and_close(ends[WRITER]);
}

TEST(a_reader_that_has_gone_gives_an_error_and_no_signal) {
    sigset_t signals;
    assert_true(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    for (int kind = 0; kind < KINDS; kind++) assert_int_equal(print_to_nobody(kind), EPIPE);
    assert_int_equal(pthread_sigmask(SIG_BLOCK, NULL, &signals), 0);
    assert_false(sigismember(&signals, SIGPIPE));
}

TEST(the_hosts_own_pending_sigpipe_is_neither_taken_nor_made) {
    sigset_t sigpipe;
    const struct timespec no_wait = {0};
    sigemptyset(&sigpipe);
    sigaddset(&sigpipe, SIGPIPE);
    assert_int_equal(pthread_sigmask(SIG_BLOCK, &sigpipe, NULL), 0);
    assert_int_equal(print_to_nobody(PIPE), EPIPE);
    assert_int_equal(sigtimedwait(&sigpipe, NULL, &no_wait), -1);
    assert_int_equal(raise(SIGPIPE), 0);
    assert_int_equal(print_to_nobody(PIPE), EPIPE);
    assert_int_equal(sigtimedwait(&sigpipe, NULL, &no_wait), SIGPIPE);
    assert_int_equal(pthread_sigmask(SIG_UNBLOCK, &sigpipe, NULL), 0);
}

TEST(a_descriptor_that_cannot_be_written_gives_its_error) {
    int ends[2];
    open_channel(PIPE, ends);
    assert_int_equal(print_and_close(ends[READER]), EBADF);
    close(ends[WRITER]);
    assert_int_equal(print_and_close(-1), EBADF);
    assert_int_equal(print_and_close(open("/dev/null", O_RDONLY)), EBADF);
    assert_int_equal(print_and_close(open("/dev/full", O_WRONLY)), ENOSPC);
}

static int destroy_pool_and_fail(void *pool, int fd, const char *bytes, size_t length) {
    (void)fd;
    thrmgr_destroy(pool);
    EXPECT(memmem(bytes, length, "POOLS: 1\n", 9) == bytes);
    errno = ECONNRESET;
    return -1;
}

TEST(the_write_hook_runs_with_no_lock_held_and_its_failure_is_reported) {
    const thrmgr_hooks_t hooks = {
        .size = sizeof hooks, .context = pool_new(1, 1), .write = destroy_pool_and_fail};
    assert_int_equal(thrmgr_set_hooks(&hooks), 0);
    assert_int_equal(print_and_close(-1), ECONNRESET);
    assert_int_equal(thrmgr_set_hooks(NULL), 0);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
