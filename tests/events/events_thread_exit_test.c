/* What the host's code may do on the events thread as it exits. */
#include "support/support.h"

#include <sys/epoll.h>

static pthread_key_t key;
static counter_t marked;
static thrmgr_strand_t *late_strand;
static gate_t destructor_gate;
static counter_t destructor_ended;

/* It stands for a log hook or an allocator that leaves thread-local data on the events thread. */
int epoll_wait(int epfd, struct epoll_event *events, int maxevents, int timeout) {
    if (timeout != 0 && counter_add(&marked, 1) == 1) pthread_setspecific(key, late_strand);
    return epoll_pwait(epfd, events, maxevents, timeout, NULL);
}

static unsigned pause_watch(void *arg, int fd, unsigned ready) {
    (void)arg, (void)fd, (void)ready;
    return 0;
}

static void use_a_timer(void *strand) {
    counter_t fired = {0};
    thrmgr_timer_t *timer = timer_new(strand, 1, 0, counter_job, &fired);
    counter_wait(&fired, 1);
    EXPECT_EQ(thrmgr_timer_destroy(timer), 0);
}

static void use_a_timer_late(void *strand) {
    gate_pass(&destructor_gate);
    use_a_timer(strand);
    counter_add(&destructor_ended, 1);
}

static void open_gate_soon(void *arg) {
    (void)arg;
    WAIT_UNTIL(count_threads(is_events_thread) == 2);
    gate_open(&destructor_gate);
}

TEST(a_destructor_may_create_a_timer_while_its_thread_is_being_joined) {
    const stage_t stage = stage_new(2, 0);
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(pthread_key_create(&key, use_a_timer_late), 0);
    late_strand = stage.strand;
    thrmgr_watch_t *watch = NULL;
    assert_int_equal(
        thrmgr_watch_create(stage.strand, ends[0], THRMGR_READ, pause_watch, NULL, &watch), 0);
    counter_wait(&marked, 1);
    assert_int_equal(thrmgr_watch_destroy(watch), 0);
    counter_wait(&destructor_gate.arrived, 1);

    submit(stage.pool, job_of(open_gate_soon, NULL));
    use_a_timer(stage.strand);
    counter_wait(&destructor_ended, 1);
    stage_end(stage);
    assert_int_equal(pthread_key_delete(key), 0);
    close(ends[0]);
    close(ends[1]);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
