#include "events.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <thrmgr.h>

static thrmgr_strand_t **strands;
static size_t strand_count;

int our_strands_open(int threads, size_t count) {
    thrmgr_config_t config = THRMGR_CONFIG_INIT;
    threadpool_t *pool = NULL;
    config.max_threads = threads;
    strand_count = count;
    strands = calloc(count, sizeof(void *));
    int error = strands ? thrmgr_create(&config, &pool) : ENOMEM;
    for (size_t i = 0; i < count && !error; ++i)
        error = thrmgr_strand_create(pool, NULL, &strands[i]);
    return error;
}

int our_strands_submit(void (*run)(void *id), uintptr_t first, size_t count) {
    int error = 0;
    for (size_t i = 0, strand = 0; i < count && !error; ++i) {
        const thrmgr_job_t event = {.run = run, .arg = (void *)(first + i)};
        error = thrmgr_strand_submit(strands[strand], &event, THRMGR_FOREVER);
        if (++strand == strand_count) strand = 0;
    }
    return error;
}

/* A socket has one message under way, so there is always room to send it back. These are
 * the two system calls that Asio makes. */
static unsigned echo(void *arg, int fd, unsigned ready) {
    char message[ECHO_BYTES];
    const ssize_t length = recv(fd, message, sizeof message, 0);
    (void)arg;
    (void)ready;
    return length > 0 && send(fd, message, (size_t)length, MSG_NOSIGNAL) == length ? THRMGR_READ
                                                                                   : 0;
}

int our_echo(size_t strand, int fd) {
    thrmgr_watch_t *watch = NULL;
    return thrmgr_watch_create(strands[strand], fd, THRMGR_READ, echo, NULL, &watch);
}

int our_timer_new(int delay_ms, void (*fired)(void *arg), void **timer) {
    return thrmgr_timer_create(strands[0], delay_ms, 0, fired, NULL, (thrmgr_timer_t **)timer);
}

int our_timer_reset(void *timer, int delay_ms) { return thrmgr_timer_set(timer, delay_ms, 0); }

int our_timer_destroy(void *timer) { return thrmgr_timer_destroy(timer); }
