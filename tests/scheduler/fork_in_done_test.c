/* A done that forks, and returns into the library in the child. */
#include "fixture.h"

#include <sys/wait.h>

static pid_t child = -1;
static thrmgr_strand_t *childs_strand;

static void fork_and_make_a_strand(void *arg) {
    (void)arg;
    child = fork();
    if (child == 0) childs_strand = strand_new(pool, 0);
}

TEST(a_destroy_that_ends_in_the_child_leaves_the_childs_strands_on_their_pool) {
    open_fixture(1, 8);
    probe_t probe = {.in_done = fork_and_make_a_strand};
    request(&probe);
    drain(pool);
    EXPECT_EQ(thrmgr_scheduler_destroy(scheduler), 0);
    scheduler = NULL;
    if (child == 0) {
        thrmgr_close(pool, THRMGR_FINISH);
        _exit(thrmgr_strand_on_shutdown(childs_strand, do_nothing, NULL) == ESHUTDOWN ? 0 : 1);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    close_fixture();
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
