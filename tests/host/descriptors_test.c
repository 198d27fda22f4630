/* The library's own descriptors, in a program that closes them and reuses their numbers. */
#include "support/support.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

enum { NUMBERS = 64 };
enum { NOTHING, REGULAR_FILE, SOCKET, EVENTFD, TIMERFD, EPOLL, KINDS };

static counter_t shortage, sleepers;

int pthread_create(pthread_t *newthread, const pthread_attr_t *attr, void *(*start_routine)(void *),
                   void *arg) {
    __typeof__(pthread_create) *create = hidden_definition("pthread_create");
    return counter_get(&shortage) == 0 ? create(newthread, attr, start_routine, arg) : EAGAIN;
}

static bool is_open(int fd) { return fcntl(fd, F_GETFD) >= 0; }

/* Sets of descriptors are masks. */
static uint64_t open_now(void) {
    uint64_t all = 0;
    for (int fd = 0; fd < NUMBERS; fd++) all |= (uint64_t)is_open(fd) << fd;
    return all;
}

static void close_all(uint64_t set) {
    for (; set != 0; set &= set - 1) close(__builtin_ctzll(set));
}

static int open_kind(int kind) {
    if (kind == REGULAR_FILE) return open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
    if (kind == SOCKET) return socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (kind == EVENTFD) return eventfd(7, EFD_CLOEXEC | EFD_NONBLOCK);
    if (kind == EPOLL) return epoll_create1(EPOLL_CLOEXEC);
    const int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    EXPECT_EQ(timerfd_settime(timer, 0, &(struct itimerspec){.it_interval.tv_sec = 7}, NULL), 0);
    return timer;
}

/* Closes the descriptors, and gives each number to a file of the program's own. */
static void take_over(uint64_t set, int kind) {
    if (kind == NOTHING) return close_all(set);
    for (; set != 0; set &= set - 1) {
        const int fd = __builtin_ctzll(set);
        const int own = open_kind(kind);
        EXPECT_EQ(dup3(own, fd, O_CLOEXEC), fd);
        close(own);
    }
}

static void expect_untouched_and_close(uint64_t set, int kind) {
    if (kind == NOTHING) return;
    for (; set != 0; set &= set - 1) {
        const int fd = __builtin_ctzll(set);
        eventfd_t count = 0;
        struct itimerspec setting;
        struct pollfd request = {.fd = fd, .events = POLLIN};
        if (kind == REGULAR_FILE) EXPECT_EQ(lseek(fd, 0, SEEK_CUR), 0);
        if (kind == EVENTFD) EXPECT(eventfd_read(fd, &count) == 0 && count == 7);
        if (kind == TIMERFD)
            EXPECT(timerfd_gettime(fd, &setting) == 0 && setting.it_interval.tv_sec == 7);
        if (kind == EPOLL) EXPECT_EQ(poll(&request, 1, 0), 0);
        EXPECT_EQ(close(fd), 0);
    }
}

static unsigned count_and_pause(void *counter, int fd, unsigned ready) {
    (void)fd;
    (void)ready;
    counter_add(counter, 1);
    return 0;
}

static void use_a_timer(thrmgr_strand_t *strand) {
    counter_t fired = {0};
    thrmgr_timer_t *timer = timer_new(strand, 1, 0, counter_job, &fired);
    counter_wait(&fired, 1);
    EXPECT_EQ(thrmgr_timer_destroy(timer), 0);
}

static void use_a_watch(thrmgr_strand_t *strand) {
    counter_t calls = {0};
    thrmgr_watch_t *watch = NULL;
    const int fd = eventfd(1, 0);
    assert_int_equal(thrmgr_watch_create(strand, fd, THRMGR_READ, count_and_pause, &calls, &watch),
                     0);
    counter_wait(&calls, 1);
    EXPECT_EQ(thrmgr_watch_destroy(watch), 0);
    close(fd);
}

int epoll_wait(int epfd, struct epoll_event *events, int maxevents, int timeout) {
    /* The thread that takes over from a cancelled one accepts a profiler's signal too. */
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    EXPECT(!sigismember(&blocked, SIGPROF));
    if (timeout != 0) counter_add(&sleepers, 1);
    return epoll_pwait(epfd, events, maxevents, timeout, NULL);
}

static bool is_awake_events_thread(pid_t tid) {
    return is_events_thread(tid) && thread_is_awake(tid);
}

/* A pool whose events thread sleeps in epoll, for a watch that is never ready. */
typedef struct scene {
    stage_t stage;
    int fd;
    uint64_t before, librarys;
    thrmgr_watch_t *watch;
    counter_t calls;
} scene_t;

static void await_sleep(int sleeps_before) {
    counter_wait(&sleepers, sleeps_before + 1);
    outlast_a_short_timeout();
    WAIT_UNTIL(count_threads(is_awake_events_thread) == 0);
}

static void scene_begin(scene_t *scene) {
    if (UNDER_TSAN) skip_because("TSan reports the close of a descriptor in use as a race");
    const int sleeps = counter_get(&sleepers);
    *scene = (scene_t){.stage = stage_new(1, 0), .fd = eventfd(0, 0)};
    scene->before = open_now();
    assert_int_equal(thrmgr_watch_create(scene->stage.strand, scene->fd, THRMGR_READ,
                                         count_and_pause, &scene->calls, &scene->watch),
                     0);
    scene->librarys = open_now() & ~scene->before;
    await_sleep(sleeps);
    capture_logs(THRMGR_LOG_ERROR);
}

static void scene_end(scene_t *scene, int kind) {
    stage_end(scene->stage);
    assert_int_equal(thrmgr_watch_destroy(scene->watch), 0);
    assert_true(captured("has closed"));
    expect_untouched_and_close(scene->librarys, kind);
    assert_int_equal(open_now(), scene->before);
    assert_int_equal(counter_get(&scene->calls), 0);
    close(scene->fd);
    WAIT_UNTIL(count_threads(is_events_thread) == 0);
}

TEST(the_library_takes_no_standard_descriptor) {
    const int saved[] = {dup(0), dup(1), dup(2)};
    thrmgr_scheduler_t *scheduler = NULL;
    close_all(7);
    const stage_t stage = stage_new(1, 0);
    thrmgr_timer_t *timer = timer_new(stage.strand, LONG_MS, 0, do_nothing, NULL);
    const int result = thrmgr_scheduler_create(stage.pool, &scheduler);
    const uint64_t taken = open_now() & 7;
    for (int fd = 0; fd < COUNT_OF(saved); fd++) {
        dup2(saved[fd], fd);
        close(saved[fd]);
    }
    assert_int_equal(result, 0);
    assert_int_equal(taken, 0);
    assert_int_equal(fcntl(thrmgr_scheduler_fd(scheduler), F_GETFD), FD_CLOEXEC);
    use_a_watch(stage.strand);
    assert_int_equal(thrmgr_scheduler_destroy(scheduler), 0);
    assert_int_equal(thrmgr_timer_destroy(timer), 0);
    stage_end(stage);
}

TEST(timers_carry_on_and_new_watches_work) {
    for (int kind = 0; kind < KINDS; kind++) {
        const stage_t stage = stage_new(1, 0);
        const uint64_t before = open_now();
        counter_t ticks = {0};
        gate_t gate = {0};
        capture_logs(THRMGR_LOG_ERROR);
        /* The timer is not set again until its call has run, so the library is quiet. */
        hold_strand(stage.strand, &gate);
        thrmgr_timer_t *timer = timer_new(stage.strand, 0, 1, counter_job, &ticks);
        await_background_thread();
        WAIT_UNTIL(count_threads(is_awake_events_thread) == 0);
        const uint64_t librarys = open_now() & ~before;
        take_over(librarys, kind);
        gate_open(&gate);
        counter_wait(&ticks, 3);
        use_a_watch(stage.strand);
        assert_int_equal(thrmgr_timer_destroy(timer), 0);
        stage_end(stage);
        assert_true(captured("has closed"));
        expect_untouched_and_close(librarys, kind);
        assert_int_equal(open_now(), before);
    }
}

TEST(a_thread_that_sleeps_in_a_closed_poller_is_stopped) {
    for (int kind = 0; kind < KINDS; kind++) {
        scene_t scene;
        scene_begin(&scene);
        take_over(scene.librarys, kind);
        scene_end(&scene, kind);
    }
}

TEST(a_thread_that_sleeps_in_a_closed_poller_serves_new_timers_and_watches) {
    for (int kind = 0; kind < KINDS; kind++) {
        scene_t scene;
        scene_begin(&scene);
        take_over(scene.librarys, kind);
        assert_int_equal(thrmgr_watch_set(scene.watch, THRMGR_WRITE), EINVAL);
        if (kind % 2) use_a_timer(scene.stage.strand);
        use_a_watch(scene.stage.strand);
        use_a_timer(scene.stage.strand);
        scene_end(&scene, kind);
    }
}

TEST(a_timer_that_was_set_before_the_close_fires) {
    scene_t scene;
    counter_t fired = {0};
    scene_begin(&scene);
    const int sleeps = counter_get(&sleepers);
    thrmgr_timer_t *timer = timer_new(scene.stage.strand, 30 * SHORT_MS, 0, counter_job, &fired);
    await_sleep(sleeps);
    take_over(scene.librarys, NOTHING);
    counter_wait(&fired, 1);
    assert_int_equal(thrmgr_timer_destroy(timer), 0);
    scene_end(&scene, NOTHING);
}

TEST(either_descriptor_may_be_closed_alone) {
    for (int first = 0; first < 2; first++) {
        scene_t scene;
        scene_begin(&scene);
        const uint64_t second = scene.librarys & (scene.librarys - 1);
        scene.librarys = first ? scene.librarys & ~second : second;
        take_over(scene.librarys, TIMERFD);
        use_a_watch(scene.stage.strand);
        use_a_timer(scene.stage.strand);
        scene_end(&scene, TIMERFD);
    }
}

TEST(threads_do_not_pile_up_over_many_closes) {
    scene_t scene;
    scene_begin(&scene);
    for (int round = 0; round < 5; round++) {
        close_all(open_now() & ~scene.before);
        const int sleeps = counter_get(&sleepers);
        use_a_watch(scene.stage.strand);
        await_sleep(sleeps);
    }
    WAIT_UNTIL(count_threads(is_events_thread) <= 2);
    scene_end(&scene, NOTHING);
}

TEST(with_no_thread_to_be_had_the_cancelled_one_carries_on) {
    scene_t scene;
    scene_begin(&scene);
    use_a_timer(scene.stage.strand); /* starts the worker */
    await_sleep(0);
    counter_add(&shortage, 1);
    take_over(scene.librarys, NOTHING);
    use_a_watch(scene.stage.strand);
    use_a_timer(scene.stage.strand);
    scene_end(&scene, NOTHING);
    counter_add(&shortage, -1);
}

static void count_done(void *counter, int status) { counter_add(counter, status == 0); }

static void request_one(thrmgr_scheduler_t *scheduler, counter_t *done) {
    const thrmgr_request_t request = {.work = do_nothing, .done = count_done, .arg = done};
    assert_int_equal(thrmgr_scheduler_request(scheduler, &request, THRMGR_FOREVER, NULL), 0);
}

static thrmgr_scheduler_t *scheduler_new(threadpool_t *pool) {
    thrmgr_scheduler_t *scheduler = NULL;
    assert_int_equal(thrmgr_scheduler_create(pool, &scheduler), 0);
    return scheduler;
}

TEST(a_scheduler_works_on_without_its_descriptor_and_gives_a_new_one) {
    threadpool_t *pool = pool_new(1, 4);
    for (int kind = 0; kind < KINDS; kind++) {
        thrmgr_scheduler_t *scheduler = scheduler_new(pool);
        const uint64_t librarys = UINT64_C(1) << thrmgr_scheduler_fd(scheduler);
        counter_t done = {0};
        capture_logs(THRMGR_LOG_ERROR);
        take_over(librarys, kind);
        request_one(scheduler, &done);
        assert_int_equal(thrmgr_scheduler_run(scheduler), 0);
        request_one(scheduler, &done);
        drain(pool);
        assert_true(captured("has closed"));
        struct pollfd request = {.fd = thrmgr_scheduler_fd(scheduler), .events = POLLIN};
        assert_int_equal(poll(&request, 1, 0), 1);
        assert_int_equal(thrmgr_scheduler_destroy(scheduler), 0);
        assert_int_equal(counter_get(&done), 2);
        expect_untouched_and_close(librarys, kind);
    }
    thrmgr_destroy(pool);
}

TEST(a_scheduler_leaves_alone_another_that_has_its_number) {
    threadpool_t *pool = pool_new(1, 4);
    thrmgr_scheduler_t *robbed[20];
    int fd = -1;
    for (int i = 0; i < COUNT_OF(robbed); i++) {
        robbed[i] = scheduler_new(pool);
        close(fd = thrmgr_scheduler_fd(robbed[i]));
    }
    thrmgr_scheduler_t *last = scheduler_new(pool);
    assert_int_equal(thrmgr_scheduler_fd(last), fd);
    for (int i = 0; i < COUNT_OF(robbed); i++) {
        counter_t done = {0};
        request_one(robbed[i], &done);
        drain(pool);
        assert_int_equal(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0), 0);
        assert_int_equal(thrmgr_scheduler_destroy(robbed[i]), 0);
    }
    assert_true(is_open(fd));
    assert_int_equal(thrmgr_scheduler_destroy(last), 0);
    assert_false(is_open(fd));
    thrmgr_destroy(pool);
}

static uint64_t taken_in_child;

static void take_over_in_child(void) { take_over(taken_in_child, EVENTFD); }

/* Before any constructor, so that it runs before the library's own handler. */
static void register_handler(void) { pthread_atfork(NULL, NULL, take_over_in_child); }
__attribute__((section(".preinit_array"), used)) static void (*early)(void) = register_handler;

static void destroy_in_child(void *scheduler) {
    assert_int_equal(thrmgr_scheduler_destroy(scheduler), 0);
    expect_untouched_and_close(taken_in_child, EVENTFD);
}

TEST(a_child_keeps_the_numbers_that_its_fork_handler_has_reused) {
    const uint64_t before = open_now();
    const stage_t stage = stage_new(1, 0);
    thrmgr_timer_t *timer = timer_new(stage.strand, LONG_MS, 0, do_nothing, NULL);
    thrmgr_scheduler_t *scheduler = scheduler_new(stage.pool);
    taken_in_child = open_now() & ~before;
    assert_int_equal(run_in_child(destroy_in_child, scheduler), 0);
    taken_in_child = 0;
    use_a_watch(stage.strand);
    assert_int_equal(thrmgr_scheduler_destroy(scheduler), 0);
    assert_int_equal(thrmgr_timer_destroy(timer), 0);
    stage_end(stage);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
