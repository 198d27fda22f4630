/* Watches, on pipes and sockets that the tests make themselves. */
#include "support/support.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* A watched socket pair, whose callback takes one byte a call and answers `next`. */
typedef struct probe {
    int fd, peer;
    unsigned next;
    gate_t *gate; /* if set, the callback stands at it */
    thrmgr_watch_t *watch;
    unsigned ready; /* of the last call */
    int bytes, ends, errors;
    counter_t calls;
} probe_t;

static unsigned on_ready(void *arg, int fd, unsigned ready) {
    probe_t *probe = arg;
    char byte = 0;
    EXPECT_EQ(fd, probe->fd);
    if (probe->gate) gate_pass(probe->gate);
    probe->ready = ready;
    if (ready & THRMGR_READ) {
        const ssize_t count = read(fd, &byte, 1);
        ++*(count > 0 ? &probe->bytes : count == 0 ? &probe->ends : &probe->errors);
    }
    counter_add(&probe->calls, 1);
    return probe->next;
}

static void open_pair(probe_t *probe) {
    int fds[2];
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds), 0);
    probe->fd = fds[0];
    probe->peer = fds[1];
}

static void start(probe_t *probe, thrmgr_strand_t *strand, unsigned events) {
    if (probe->fd == 0) open_pair(probe);
    EXPECT_EQ(thrmgr_watch_create(strand, probe->fd, events, on_ready, probe, &probe->watch), 0);
}

static void finish(void *arg) {
    probe_t *probe = arg;
    EXPECT_EQ(thrmgr_watch_destroy(probe->watch), 0);
    close(probe->fd);
    close(probe->peer);
}

static void send_bytes(const probe_t *probe, int count) {
    EXPECT_EQ(write(probe->peer, "12345", count), count);
}

static void hang_up(probe_t *probe) {
    close(probe->peer);
    probe->peer = -1;
}

/* Waits for that many calls, and checks that no further one is on its way. */
static void expect_calls(stage_t stage, probe_t *probe, int calls) {
    counter_wait(&probe->calls, calls);
    drain(stage.pool);
    await_background_thread();
    drain(stage.pool);
    EXPECT_EQ(counter_get(&probe->calls), calls);
}

TEST(unread_input_is_reported_again) {
    const stage_t stage = stage_new(2, 0);
    probe_t probe = {.next = THRMGR_READ};
    start(&probe, stage.strand, THRMGR_READ);
    expect_calls(stage, &probe, 0);
    send_bytes(&probe, 3);
    expect_calls(stage, &probe, 3);
    assert_int_equal(probe.ready, THRMGR_READ);
    assert_int_equal(probe.bytes, 3);
    finish(&probe);
    stage_end(stage);
}

TEST(a_paused_watch_is_silent_until_it_is_set) {
    const stage_t stage = stage_new(1, 0);
    probe_t probe = {.next = 0};
    start(&probe, stage.strand, 0);
    send_bytes(&probe, 1);
    expect_calls(stage, &probe, 0);
    assert_int_equal(thrmgr_watch_set(probe.watch, THRMGR_WRITE), 0);
    expect_calls(stage, &probe, 1);
    assert_int_equal(probe.ready, THRMGR_WRITE);
    hang_up(&probe);
    expect_calls(stage, &probe, 1);
    assert_int_equal(thrmgr_watch_set(probe.watch, THRMGR_READ), 0);
    expect_calls(stage, &probe, 2);
    assert_int_equal(probe.ready, THRMGR_READ | THRMGR_HANGUP);
    finish(&probe);
    stage_end(stage);
}

TEST(what_arrives_during_a_long_callback_is_all_reported_afterwards) {
    const stage_t stage = stage_new(1, 0);
    gate_t gate = {0};
    probe_t probe = {.next = THRMGR_READ, .gate = &gate};
    start(&probe, stage.strand, THRMGR_READ);
    for (int sent = 0; sent < 5; sent++) {
        send_bytes(&probe, 1);
        await_background_thread();
    }
    gate_open(&gate);
    expect_calls(stage, &probe, 5);
    send_bytes(&probe, 1);
    expect_calls(stage, &probe, 6);
    assert_int_equal(probe.bytes, 6);
    finish(&probe);
    stage_end(stage);
}

/* Sends each byte as soon as the one before has been read, which has the workers poll. */
static void keep_busy(probe_t *probes, int count, int rounds) {
    for (int round = 0; round < rounds; round++) {
        for (probe_t *probe = probes; probe < probes + count; probe++) {
            counter_wait(&probe->calls, round);
            send_bytes(probe, 1);
        }
    }
    for (int i = 0; i < count; i++) counter_wait(&probes[i].calls, rounds);
}

TEST(a_busy_watch_is_never_called_with_nothing_to_read) {
    enum { ROUNDS = 2000 };
    const stage_t stage = stage_new(3, 0);
    probe_t probes[4] = {0};
    for (int i = 0; i < COUNT_OF(probes); i++) {
        thrmgr_strand_t *strand = strand_new(stage.pool, 0);
        probes[i].next = THRMGR_READ;
        start(&probes[i], strand, THRMGR_READ);
        thrmgr_strand_release(strand);
    }
    keep_busy(probes, COUNT_OF(probes), ROUNDS);
    for (int i = 0; i < COUNT_OF(probes); i++) {
        expect_calls(stage, &probes[i], ROUNDS);
        assert_int_equal(probes[i].bytes, ROUNDS);
        finish(&probes[i]);
    }
    stage_end(stage);
}

TEST(a_worker_that_was_polling_and_then_blocks_holds_up_no_other_watch_or_timer) {
    enum { ROUNDS = 100 };
    const stage_t busy = stage_new(1, 0);
    const stage_t other = stage_new(1, 0);
    for (int attempt = 0; attempt < 10; attempt++) {
        gate_t gate = {0};
        probe_t probes[] = {{.next = THRMGR_READ}, {.next = THRMGR_READ}};
        start(&probes[0], busy.strand, THRMGR_READ);
        start(&probes[1], other.strand, THRMGR_READ);
        keep_busy(probes, 1, ROUNDS);
        hold_strand(busy.strand, &gate);
        if (attempt % 2) await_background_thread();
        send_bytes(&probes[1], 1);
        counter_wait(&probes[1].calls, 1);
        gate_open(&gate);
        expect_calls(busy, &probes[0], ROUNDS);
        finish(&probes[0]);
        finish(&probes[1]);
    }
    stage_end(busy);
    stage_end(other);
}

/* Eight bytes are one count of an eventfd and, with the newline, one line of a terminal. */
static unsigned take_item(void *probe, int fd, unsigned ready) {
    char item[8];
    EXPECT_EQ(ready, THRMGR_READ);
    EXPECT_EQ(read(fd, item, sizeof item), sizeof item);
    counter_add(&((probe_t *)probe)->calls, 1);
    return THRMGR_READ;
}

TEST(no_kind_of_busy_descriptor_loses_what_a_callback_leaves) {
    enum { PIPE, DATAGRAMS, COUNT, TERMINAL, KINDS, ROUNDS = 1000 };
    const uint64_t one = 1;
    int ends[KINDS][2];
    assert_int_equal(pipe2(ends[PIPE], O_NONBLOCK), 0);
    assert_int_equal(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, ends[DATAGRAMS]), 0);
    ends[COUNT][0] = eventfd(0, EFD_NONBLOCK | EFD_SEMAPHORE);
    ends[COUNT][1] = dup(ends[COUNT][0]);
    const int master = ends[TERMINAL][1] = posix_openpt(O_RDWR | O_NOCTTY);
    const int kinds = master >= 0 && unlockpt(master) == 0 ? KINDS : TERMINAL;
    if (kinds == KINDS) ends[TERMINAL][0] = open(ptsname(master), O_RDWR | O_NOCTTY | O_NONBLOCK);

    const stage_t stages[] = {stage_new(2, 0), stage_new(1, 0)};
    probe_t probes[KINDS] = {0};
    for (int kind = 0; kind < kinds; kind++) {
        probe_t *probe = &probes[kind];
        *probe = (probe_t){.fd = ends[kind][0], .peer = ends[kind][1]};
        assert_int_equal(thrmgr_watch_create(stages[kind % 2].strand, probe->fd, THRMGR_READ,
                                             take_item, probe, &probe->watch),
                         0);
    }
    for (int round = 0, sent = 0; round < ROUNDS; round++) {
        const bool exclusive = round % 16 == 0;
        if (exclusive) assert_int_equal(thrmgr_exclusive_begin(stages[0].pool, THRMGR_FOREVER), 0);
        for (int burst = 0; burst <= round % 3; burst++, sent++) {
            for (int kind = 0; kind < kinds; kind++) {
                const void *item = kind == COUNT ? (const void *)&one : "1234567\n";
                assert_int_equal(write(probes[kind].peer, item, 8), 8);
            }
        }
        if (exclusive) assert_int_equal(thrmgr_exclusive_end(stages[0].pool), 0);
        for (int kind = 0; kind < kinds; kind++) counter_wait(&probes[kind].calls, sent);
    }
    for (int kind = 0; kind < kinds; kind++) finish(&probes[kind]);
    stage_end(stages[0]);
    stage_end(stages[1]);
}

TEST(a_set_overrides_a_queued_report_and_a_running_callback) {
    const stage_t stage = stage_new(1, 1);
    gate_t gates[2] = {0};
    probe_t probe = {.next = 0, .gate = &gates[1]};
    hold_strand(stage.strand, &gates[0]);
    post(stage.strand, job_of(do_nothing, NULL));
    start(&probe, stage.strand, THRMGR_WRITE);
    await_background_thread();
    assert_int_equal(thrmgr_watch_set(probe.watch, THRMGR_READ), 0);
    gate_open(&gates[0]);
    expect_calls(stage, &probe, 0);
    send_bytes(&probe, 1);
    counter_wait(&gates[1].arrived, 1);
    assert_int_equal(thrmgr_watch_set(probe.watch, THRMGR_WRITE), 0);
    gate_open(&gates[1]);
    expect_calls(stage, &probe, 2);
    assert_int_equal(probe.ready, THRMGR_WRITE);
    finish(&probe);
    stage_end(stage);
}

static void resume_reading(void *probe) {
    EXPECT_EQ(thrmgr_watch_set(((probe_t *)probe)->watch, THRMGR_READ), 0);
}

static threadpool_t *full_pool;

static unsigned hand_off(void *probe, int fd, unsigned ready) {
    submit(full_pool, job_of(do_nothing, NULL));
    submit(full_pool, job_of(resume_reading, probe));
    return on_ready(probe, fd, ready);
}

static unsigned set_own(void *probe, int fd, unsigned ready) {
    resume_reading(probe);
    return on_ready(probe, fd, ready);
}

TEST(a_set_counts_from_a_job_inside_the_callback_but_not_from_the_callback) {
    full_pool = pool_new(1, 1);
    const stage_t stage = {full_pool, strand_new(full_pool, 0)};
    for (int own = 0; own < 2; own++) {
        probe_t probe = {.next = 0};
        open_pair(&probe);
        send_bytes(&probe, 2);
        assert_int_equal(thrmgr_watch_create(stage.strand, probe.fd, THRMGR_READ,
                                             own ? set_own : hand_off, &probe, &probe.watch),
                         0);
        expect_calls(stage, &probe, own ? 1 : 2);
        finish(&probe);
    }
    stage_end(stage);
}

TEST(a_hang_up_gives_all_the_data_then_the_end_and_never_spins) {
    const stage_t stage = stage_new(1, 0);
    probe_t probes[] = {{.next = THRMGR_READ | THRMGR_WRITE},
                        {.next = THRMGR_READ},
                        {.next = THRMGR_READ | THRMGR_HANGUP}};
    int ends[2];
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    open_pair(&probes[0]);
    open_pair(&probes[1]);
    probes[2].fd = ends[0];
    probes[2].peer = ends[1];
    for (int i = 0; i < COUNT_OF(probes); i++) {
        send_bytes(&probes[i], 2);
        i == 1 ? EXPECT_EQ(shutdown(probes[i].peer, SHUT_WR), 0) : hang_up(&probes[i]);
        start(&probes[i], stage.strand, probes[i].next);
        expect_calls(stage, &probes[i], 3);
        assert_int_equal(probes[i].ready, THRMGR_READ | THRMGR_HANGUP);
        assert_int_equal(probes[i].bytes, 2);
        assert_int_equal(probes[i].ends, 1);
        finish(&probes[i]);
    }
    stage_end(stage);
}

TEST(a_close_that_follows_a_half_close_is_reported_too) {
    const stage_t stage = stage_new(1, 0);
    probe_t probe = {.next = THRMGR_HANGUP};
    start(&probe, stage.strand, THRMGR_HANGUP);
    assert_int_equal(shutdown(probe.peer, SHUT_WR), 0);
    expect_calls(stage, &probe, 1);
    hang_up(&probe);
    expect_calls(stage, &probe, 2);
    assert_int_equal(probe.ready, THRMGR_HANGUP);
    finish(&probe);
    stage_end(stage);
}

TEST(a_pipe_whose_reader_has_gone_is_reported_once) {
    const stage_t stage = stage_new(1, 0);
    const unsigned events[] = {THRMGR_WRITE, THRMGR_READ | THRMGR_WRITE};
    for (int i = 0; i < COUNT_OF(events); i++) {
        int ends[2];
        assert_int_equal(pipe(ends), 0);
        probe_t probe = {.fd = ends[1], .peer = ends[0], .next = events[i]};
        assert_int_equal(write(probe.fd, "x", 1), 1);
        hang_up(&probe);
        start(&probe, stage.strand, probe.next);
        expect_calls(stage, &probe, 1);
        assert_int_equal(probe.ready, probe.next | THRMGR_HANGUP);
        finish(&probe);
    }
    stage_end(stage);
}

/* Binds a new socket to a free port of the loopback interface. */
static int bound_socket(int type, struct sockaddr_in *address) {
    const int fd = socket(AF_INET, type | SOCK_NONBLOCK, 0);
    socklen_t length = sizeof *address;
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(bind(fd, (struct sockaddr *)address, length), 0);
    EXPECT_EQ(getsockname(fd, (struct sockaddr *)address, &length), 0);
    return fd;
}

static void connect_to(int fd, const struct sockaddr_in *address) {
    EXPECT_EQ(connect(fd, (const struct sockaddr *)address, sizeof *address), 0);
}

TEST(a_refused_datagram_does_not_end_a_watch) {
    const stage_t stage = stage_new(1, 0);
    struct sockaddr_in ours;
    struct sockaddr_in theirs;
    probe_t probe = {.fd = bound_socket(SOCK_DGRAM, &ours),
                     .peer = bound_socket(SOCK_DGRAM, &theirs),
                     .next = THRMGR_READ};
    connect_to(probe.fd, &theirs);
    connect_to(probe.peer, &theirs); /* it now refuses everybody else */
    start(&probe, stage.strand, THRMGR_READ);
    for (int round = 1; round <= 2; round++) {
        assert_int_equal(write(probe.fd, "x", 1), 1);
        expect_calls(stage, &probe, round);
    }
    assert_int_equal(probe.errors, 2);
    finish(&probe);
    stage_end(stage);
}

static void await_event(int fd, short event) {
    struct pollfd request = {.fd = fd, .events = event};
    WAIT_UNTIL(poll(&request, 1, 0) == 1 && (request.revents & event));
}

TEST(the_data_on_both_sides_of_an_urgent_byte_is_reported_and_then_the_end_or_the_reset) {
    const stage_t stage = stage_new(1, 0);
    struct sockaddr_in address;
    const int listener = bound_socket(SOCK_STREAM, &address);
    assert_int_equal(listen(listener, 1), 0);
    for (int i = 0; i < 2 * 4; i++) {
        const struct linger reset = {.l_onoff = i % 2};
        const int after = i / 2;
        probe_t probe = {.peer = socket(AF_INET, SOCK_STREAM, 0), .next = THRMGR_READ};
        const int on = 1;
        assert_int_equal(setsockopt(probe.peer, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), 0);
        assert_int_equal(setsockopt(probe.peer, SOL_SOCKET, SO_LINGER, &reset, sizeof reset), 0);
        connect_to(probe.peer, &address);
        await_event(listener, POLLIN);
        probe.fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
        send_bytes(&probe, 2);
        assert_int_equal(send(probe.peer, "!", 1, MSG_OOB), 1);
        send_bytes(&probe, after);
        hang_up(&probe);
        await_event(probe.fd, POLLRDHUP);
        start(&probe, stage.strand, THRMGR_READ);
        /* With nothing after the mark, the reset is read before it is known that nothing is. */
        expect_calls(stage, &probe, 2 + after + 1 + (reset.l_onoff && after == 0));
        assert_int_equal(probe.bytes, 2 + after);
        assert_int_equal(probe.errors, reset.l_onoff);
        finish(&probe);
    }
    close(listener);
    stage_end(stage);
}

TEST(an_empty_message_is_not_taken_for_the_end) {
    const stage_t stage = stage_new(1, 0);
    const int types[] = {SOCK_DGRAM, SOCK_SEQPACKET};
    const int lengths[] = {0, 0, 1, 0, 1, 0, 0};
    const int on = 1;
    for (int i = 0; i < COUNT_OF(types); i++) {
        int ends[2];
        assert_int_equal(socketpair(AF_UNIX, types[i] | SOCK_NONBLOCK, 0, ends), 0);
        probe_t probe = {.fd = ends[0], .peer = ends[1], .next = THRMGR_READ};
        if (types[i] == SOCK_SEQPACKET)
            assert_int_equal(setsockopt(probe.fd, SOL_SOCKET, SO_PASSCRED, &on, sizeof on), 0);
        for (int sent = 0; sent < COUNT_OF(lengths); sent++) send_bytes(&probe, lengths[sent]);
        assert_int_equal(shutdown(probe.fd, SHUT_RD), 0);
        start(&probe, stage.strand, THRMGR_READ);
        expect_calls(stage, &probe, COUNT_OF(lengths) + 1);
        assert_int_equal(probe.bytes, 2);
        finish(&probe);
    }
    stage_end(stage);
}

/* Writers come and go at that path. Every other one has left before the watch can look. */
static void serve_writers(int fd, const char *path) {
    const stage_t stage = stage_new(1, 0);
    probe_t probe = {.fd = fd, .next = THRMGR_READ};
    for (int round = 0; round < 4; round++) {
        probe.peer = open(path, O_WRONLY | O_NOCTTY);
        if (round == 0) start(&probe, stage.strand, THRMGR_READ);
        if (round % 2) assert_int_equal(thrmgr_exclusive_begin(stage.pool, THRMGR_FOREVER), 0);
        send_bytes(&probe, 2);
        if (round % 2 == 0) expect_calls(stage, &probe, 3 * round + 2);
        hang_up(&probe);
        if (round % 2) assert_int_equal(thrmgr_exclusive_end(stage.pool), 0);
        expect_calls(stage, &probe, 3 * round + 3);
    }
    assert_int_equal(probe.bytes, 8);
    assert_int_equal(probe.ready, THRMGR_READ | THRMGR_HANGUP);
    finish(&probe);
    stage_end(stage);
}

TEST(each_new_writer_of_a_fifo_is_heard) {
    char folder[] = "/tmp/thrmgr-XXXXXX";
    char path[sizeof folder + sizeof "/fifo"];
    assert_non_null(mkdtemp(folder));
    stpcpy(stpcpy(path, folder), "/fifo");
    assert_int_equal(mkfifo(path, 0600), 0);
    serve_writers(open(path, O_RDONLY | O_NONBLOCK), path);
    unlink(path);
    rmdir(folder);
}

TEST(a_terminal_that_is_opened_again_is_heard) {
    const int master = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
    if (master < 0 || unlockpt(master) != 0) skip_because("there are no pseudo-terminals");
    serve_writers(master, ptsname(master));
}

TEST(a_terminal_that_has_hung_up_is_reported_once) {
    probe_t probe = {.peer = posix_openpt(O_RDWR | O_NOCTTY), .next = THRMGR_READ};
    if (probe.peer < 0 || unlockpt(probe.peer) != 0) skip_because("there are no pseudo-terminals");
    const stage_t stage = stage_new(1, 0);
    probe.fd = open(ptsname(probe.peer), O_RDWR | O_NOCTTY | O_NONBLOCK);
    hang_up(&probe);
    start(&probe, stage.strand, THRMGR_READ);
    expect_calls(stage, &probe, 1);
    finish(&probe);
    stage_end(stage);
}

TEST(a_socket_that_is_watched_before_it_connects_is_heard) {
    const stage_t stage = stage_new(1, 0);
    struct sockaddr_in address;
    const int listener = bound_socket(SOCK_STREAM, &address);
    probe_t probe = {.fd = socket(AF_INET, SOCK_STREAM, 0), .next = THRMGR_READ};
    assert_int_equal(listen(listener, 1), 0);
    start(&probe, stage.strand, THRMGR_READ);
    expect_calls(stage, &probe, 1);
    /* TSan takes a connect for a write, which has to be ordered before the callback's read. */
    assert_int_equal(thrmgr_exclusive_begin(stage.pool, THRMGR_FOREVER), 0);
    connect_to(probe.fd, &address);
    assert_int_equal(thrmgr_exclusive_end(stage.pool), 0);
    await_event(listener, POLLIN);
    probe.peer = accept(listener, NULL, NULL);
    send_bytes(&probe, 2);
    expect_calls(stage, &probe, 3);
    assert_int_equal(probe.ready, THRMGR_READ);
    finish(&probe);
    close(listener);
    stage_end(stage);
}

TEST(a_ready_watch_that_is_destroyed_says_nothing_to_the_next_on_its_number) {
    const stage_t stage = stage_new(1, 0);
    probe_t old = {.next = THRMGR_READ};
    probe_t new = {.next = THRMGR_READ};
    actor_t event = {0};
    actor_start_event(&event, stage.strand);
    start(&old, stage.strand, THRMGR_READ);
    send_bytes(&old, 1);
    await_background_thread();
    actor_do(&event, call_function(finish, &old));
    start(&new, stage.strand, THRMGR_READ);
    assert_int_equal(new.fd, old.fd);
    actor_finish(&event);
    expect_calls(stage, &new, 0);
    assert_int_equal(counter_get(&old.calls), 0);
    finish(&new);
    stage_end(stage);
}

TEST(a_watch_whose_descriptor_was_closed_first_leaves_the_next_one_alone) {
    const stage_t stage = stage_new(1, 0);
    probe_t old = {0};
    probe_t new = {.next = THRMGR_READ};
    start(&old, stage.strand, THRMGR_READ);
    close(old.fd);
    close(old.peer);
    assert_int_equal(thrmgr_watch_set(old.watch, THRMGR_READ), EINVAL);
    start(&new, stage.strand, THRMGR_READ);
    assert_int_equal(new.fd, old.fd);
    assert_int_equal(thrmgr_watch_set(old.watch, THRMGR_WRITE), EINVAL);
    assert_int_equal(thrmgr_watch_destroy(old.watch), 0);
    send_bytes(&new, 1);
    expect_calls(stage, &new, 1);
    finish(&new);
    stage_end(stage);
}

enum { CALLS_BEFORE_CLOSING = 200 };

/* In the end it closes its descriptor, and the number goes to a file that is always ready. */
static unsigned lose_descriptor(void *arg, int fd, unsigned ready) {
    probe_t *probe = arg;
    if (counter_get(&probe->calls) == CALLS_BEFORE_CLOSING - 1) {
        const int other = open("/dev/null", O_WRONLY);
        EXPECT_EQ(dup2(other, fd), fd);
        close(other);
    }
    return on_ready(probe, fd, ready);
}

TEST(a_busy_watch_is_not_called_for_the_next_file_on_its_number) {
    const stage_t stage = stage_new(1, 0);
    for (int attempt = 0; attempt < 20; attempt++) {
        probe_t probe = {.next = THRMGR_WRITE};
        open_pair(&probe);
        assert_int_equal(thrmgr_watch_create(stage.strand, probe.fd, THRMGR_WRITE, lose_descriptor,
                                             &probe, &probe.watch),
                         0);
        expect_calls(stage, &probe, CALLS_BEFORE_CLOSING);
        finish(&probe);
    }
    stage_end(stage);
}

TEST(destroy_waits_for_a_running_callback) {
    const stage_t stage = stage_new(1, 0);
    gate_t gate = {0};
    probe_t probe = {.next = THRMGR_WRITE, .gate = &gate};
    actor_t destroyer = {0};
    start(&probe, stage.strand, THRMGR_WRITE);
    counter_wait(&gate.arrived, 1);
    actor_start_thread(&destroyer);
    actor_block_in(&destroyer, call_function(finish, &probe));
    gate_open(&gate);
    actor_finish(&destroyer);
    expect_calls(stage, &probe, 1);
    stage_end(stage);
}

TEST(a_watch_that_is_always_ready_holds_up_neither_drain_nor_destroy) {
    const stage_t stage = stage_new(2, 0);
    probe_t probe = {.next = THRMGR_WRITE};
    start(&probe, stage.strand, THRMGR_WRITE);
    counter_wait(&probe.calls, 10);
    drain(stage.pool);
    stage_end(stage);
    assert_int_equal(thrmgr_watch_set(probe.watch, THRMGR_READ), ESHUTDOWN);
    finish(&probe);
}

/* A watch and a timer, each of which sets the other. */
typedef struct relay {
    probe_t probe;
    thrmgr_timer_t *timer;
    counter_t ended;
} relay_t;

static unsigned start_timer(void *arg, int fd, unsigned ready) {
    relay_t *relay = arg;
    const int result = thrmgr_timer_set(relay->timer, 0, 0);
    EXPECT(result == 0 || result == ESHUTDOWN);
    return on_ready(&relay->probe, fd, ready);
}

static void resume_writing(void *relay) {
    const int result = thrmgr_watch_set(((relay_t *)relay)->probe.watch, THRMGR_WRITE);
    EXPECT(result == 0 || result == ESHUTDOWN);
}

static void end_relay(void *arg) {
    relay_t *relay = arg;
    finish(&relay->probe);
    EXPECT_EQ(thrmgr_timer_destroy(relay->timer), 0);
    counter_add(&relay->ended, 1);
}

TEST(a_shutdown_handler_destroys_a_watch_and_a_timer_that_use_each_other) {
    for (int round = 0; round < 50; round++) {
        const stage_t stage = stage_new(2, 0);
        relay_t relay = {0};
        open_pair(&relay.probe);
        relay.timer = timer_new(stage.strand, -1, 0, resume_writing, &relay);
        assert_int_equal(thrmgr_strand_on_shutdown(stage.strand, end_relay, &relay), 0);
        assert_int_equal(thrmgr_watch_create(stage.strand, relay.probe.fd, THRMGR_WRITE,
                                             start_timer, &relay, &relay.probe.watch),
                         0);
        counter_wait(&relay.probe.calls, 3);
        stage_end(stage);
        assert_int_equal(counter_get(&relay.ended), 1);
    }
}

static int try_watch(thrmgr_strand_t *strand, int fd, unsigned events) {
    thrmgr_watch_t *watch = (thrmgr_watch_t *)strand;
    const int result = thrmgr_watch_create(strand, fd, events, on_ready, NULL, &watch);
    EXPECT(watch == NULL);
    return result;
}

TEST(what_cannot_be_watched_gets_a_clear_error) {
    const stage_t stage = stage_new(1, 0);
    FILE *file = tmpfile();
    probe_t probe = {.next = THRMGR_READ};
    open_pair(&probe);
    /* The background thread's own descriptors are about to take this number. */
    const int closed = dup(probe.fd);
    close(closed);
    capture_logs(THRMGR_LOG_ERROR);
    assert_int_equal(try_watch(stage.strand, closed, THRMGR_READ), EINVAL);
    assert_true(captured("not open"));
    capture_logs(THRMGR_LOG_ERROR);
    assert_int_equal(try_watch(stage.strand, fileno(file), THRMGR_READ), EINVAL);
    assert_true(captured("regular file"));
    assert_int_equal(try_watch(stage.strand, -1, THRMGR_READ), EINVAL);
    assert_int_equal(try_watch(stage.strand, INT32_MAX, THRMGR_READ), EINVAL);
    assert_int_equal(try_watch(stage.strand, probe.fd, 8), EINVAL);
    assert_int_equal(try_watch(NULL, probe.fd, THRMGR_READ), EINVAL);
    assert_int_equal(thrmgr_watch_create(stage.strand, probe.fd, 0, on_ready, NULL, NULL), EINVAL);
    assert_int_equal(thrmgr_watch_create(stage.strand, probe.fd, 0, NULL, NULL, &probe.watch),
                     EINVAL);
    start(&probe, stage.strand, THRMGR_READ);
    assert_int_equal(try_watch(stage.strand, probe.fd, THRMGR_WRITE), EBUSY);
    assert_int_equal(thrmgr_watch_set(probe.watch, 8), EINVAL);
    assert_int_equal(thrmgr_watch_set(NULL, 0), EINVAL);
    assert_int_equal(thrmgr_watch_destroy(NULL), 0);
    send_bytes(&probe, 1);
    expect_calls(stage, &probe, 1);
    finish(&probe);
    (void)fclose(file);
    stage_end(stage);
}

enum { CONNECTIONS = 5000 };

/* An echo server. A client that says 'q' has its idle time-out cut from long to short. */
typedef struct connection {
    int fd;
    thrmgr_watch_t *watch;
    thrmgr_timer_t *idle;
} connection_t;

static counter_t timed_out, hung_up;

static void close_connection(connection_t *connection, counter_t *cause) {
    EXPECT_EQ(thrmgr_watch_destroy(connection->watch), 0);
    EXPECT_EQ(thrmgr_timer_destroy(connection->idle), 0);
    close(connection->fd);
    free(connection);
    counter_add(cause, 1);
}

static void on_idle(void *connection) { close_connection(connection, &timed_out); }

static unsigned echo(void *arg, int fd, unsigned ready) {
    connection_t *connection = arg;
    char byte = 0;
    EXPECT(ready & THRMGR_READ);
    if (read(fd, &byte, 1) == 1) {
        EXPECT_EQ(write(fd, &byte, 1), 1);
        EXPECT_EQ(thrmgr_timer_set(connection->idle, byte == 'q' ? SHORT_MS : LONG_MS, 0), 0);
    } else {
        close_connection(connection, &hung_up);
    }
    return THRMGR_READ;
}

static unsigned accept_one(void *pool, int listener, unsigned ready) {
    connection_t *connection = malloc(sizeof *connection);
    thrmgr_strand_t *strand = strand_new(pool, 0);
    EXPECT_EQ(ready, THRMGR_READ);
    connection->fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
    connection->idle = timer_new(strand, LONG_MS, 0, on_idle, connection);
    EXPECT_EQ(thrmgr_watch_create(strand, connection->fd, THRMGR_READ, echo, connection,
                                  &connection->watch),
              0);
    thrmgr_strand_release(strand);
    return THRMGR_READ;
}

TEST(an_echo_server_serves_5000_connections_with_idle_time_outs) {
    static int clients[CONNECTIONS];
    struct rlimit files;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &files), 0);
    files.rlim_cur = files.rlim_max;
    if (files.rlim_max < 2 * CONNECTIONS + 64) skip_because("too few descriptors are allowed");
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &files), 0);

    const stage_t stage = stage_new(4, 0);
    struct sockaddr_in address;
    thrmgr_watch_t *watch = NULL;
    char byte = 0;
    const int listener = bound_socket(SOCK_STREAM, &address);
    assert_int_equal(listen(listener, SOMAXCONN), 0);
    assert_int_equal(
        thrmgr_watch_create(stage.strand, listener, THRMGR_READ, accept_one, stage.pool, &watch),
        0);
    for (int i = 0; i < CONNECTIONS; i++) {
        clients[i] = socket(AF_INET, SOCK_STREAM, 0);
        connect_to(clients[i], &address);
        assert_int_equal(write(clients[i], "a", 1), 1);
        assert_int_equal(read(clients[i], &byte, 1), 1);
    }
    for (int i = 0; i < CONNECTIONS; i++) assert_int_equal(write(clients[i], &"qb"[i % 2], 1), 1);
    for (int i = 0; i < CONNECTIONS; i++) {
        assert_int_equal(read(clients[i], &byte, 1), 1);
        assert_int_equal(byte, "qb"[i % 2]);
        if (byte == 'q') assert_int_equal(read(clients[i], &byte, 1), 0);
        close(clients[i]);
    }
    counter_wait(&timed_out, CONNECTIONS / 2);
    counter_wait(&hung_up, CONNECTIONS / 2);
    assert_int_equal(thrmgr_watch_destroy(watch), 0);
    close(listener);
    stage_end(stage);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
