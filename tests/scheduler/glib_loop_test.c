#include <glib-unix.h>

#include "fixture.h"

static gboolean on_readable(gint fd, GIOCondition condition, gpointer loop) {
    EXPECT_EQ(fd, thrmgr_scheduler_fd(scheduler));
    EXPECT_EQ(condition, G_IO_IN);
    EXPECT(thrmgr_scheduler_poll(scheduler) > 0);
    if (!relay_has_ended()) return G_SOURCE_CONTINUE;
    g_main_loop_quit(loop);
    return G_SOURCE_REMOVE;
}

TEST(completions_run_inside_a_glib_main_loop) {
    start_relay();
    GMainLoop *loop = g_main_loop_new(NULL, FALSE);
    g_unix_fd_add(thrmgr_scheduler_fd(scheduler), G_IO_IN, on_readable, loop);
    g_main_loop_run(loop);
    g_main_loop_unref(loop);
    check_relay();
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
