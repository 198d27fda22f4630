/* docs/examples/clamd/hooks.c, with this file in the part of clamd. */
#include "hooks.h"
#include "mpool.h"
#include "output.h"
#include "server.h"
#include "support/support.h"

enum { CLIENT = 7, GONE_CLIENT = 8 };

struct cl_engine {
    size_t used, total;
};

int progexit;
pthread_mutex_t exit_mutex = PTHREAD_MUTEX_INITIALIZER;

static counter_t errors_logged;
static char sent[4096];
static int sent_length;

int logg(loglevel_t level, const char *format, ...) {
    EXPECT(strcmp(format, "%s\n") == 0);
    if (level == LOGG_ERROR) counter_add(&errors_logged, 1);
    return 0;
}

int mdprintf(int fd, const char *format, ...) {
    EXPECT(!strchr(format, '*')); /* the real one would cut the text */
    if (fd == GONE_CLIENT) {
        errno = EPIPE;
        return -1;
    }
    va_list arguments;
    va_start(arguments, format);
    sent_length = vsnprintf(sent, sizeof sent, format, arguments);
    va_end(arguments);
    return sent_length;
}

int MPOOL_GETSTATS(const struct cl_engine *engine, size_t *used, size_t *total) {
    *used = engine->used;
    *total = engine->total;
    return 0;
}

TEST(a_report_goes_out_in_one_piece_with_its_terminator) {
    assert_int_equal(hooks_install(2), 0);
    assert_int_equal(thrmgr_printstats(CLIENT, '\0'), 0);
    assert_memory_equal(sent, "POOLS: ", 7);
    assert_memory_equal(sent + sent_length - 5, "\nEND\0", 5);
    assert_int_equal(thrmgr_printstats(CLIENT, '\n'), 0);
    assert_memory_equal(sent + sent_length - 5, "\nEND\n", 5);
    assert_int_equal(thrmgr_printstats(GONE_CLIENT, '\n'), -1);
    assert_int_equal(errno, EPIPE);
}

static void report_with_engine(void *engine) {
    thrmgr_setactiveengine(engine);
    EXPECT_EQ(thrmgr_printstats(CLIENT, '\n'), 0);
}

TEST(a_report_counts_the_engine) {
    struct cl_engine engine = {3 << 20, 5 << 20};
    assert_int_equal(hooks_install(1), 0);
    threadpool_t *pool = thrmgr_new(1, 1, 2, report_with_engine);
    assert_int_equal(thrmgr_dispatch(pool, &engine), 1);
    thrmgr_wait_for_threads(pool);
    thrmgr_destroy(pool);
    assert_non_null(strstr(sent, "pools_used 3.000M pools_total 5.000M"));
}

TEST(an_error_reaches_the_log) {
    assert_int_equal(hooks_install(2), 0);
    const int before = counter_get(&errors_logged);
    assert_null(thrmgr_new(0, 1, 1, report_with_engine));
    assert_int_equal(counter_get(&errors_logged), before + 1);
}

TEST(jobs_learn_of_a_shutdown) {
    assert_int_equal(hooks_install(2), 0);
    assert_false(thrmgr_group_need_terminate(NULL));
    progexit = 1;
    assert_true(thrmgr_group_need_terminate(NULL));
    progexit = 0;
}

TEST(multiscans_leave_one_thread_free) {
    for (int threads = 1; threads <= 3; threads++) {
        assert_int_equal(hooks_install(threads), 0);
        for (int i = 1; i < threads; i++) assert_true(multiscan_enter());
        assert_false(multiscan_enter());
    }
    multiscan_leave();
    assert_true(multiscan_enter());
    assert_false(multiscan_enter());
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
