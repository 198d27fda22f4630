#include <uv.h>

#include "fixture.h"

static void on_readable(uv_poll_t *watcher, int status, int events) {
    EXPECT_EQ(status, 0);
    EXPECT_EQ(events, UV_READABLE);
    EXPECT(thrmgr_scheduler_poll(scheduler) > 0);
    if (relay_has_ended()) uv_close((uv_handle_t *)watcher, NULL);
}

TEST(completions_run_inside_a_libuv_loop) {
    uv_loop_t loop;
    uv_poll_t watcher;
    start_relay();
    assert_int_equal(uv_loop_init(&loop), 0);
    assert_int_equal(uv_poll_init(&loop, &watcher, thrmgr_scheduler_fd(scheduler)), 0);
    assert_int_equal(uv_poll_start(&watcher, UV_READABLE, on_readable), 0);
    assert_int_equal(uv_run(&loop, UV_RUN_DEFAULT), 0);
    assert_int_equal(uv_loop_close(&loop), 0);
    check_relay();
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
