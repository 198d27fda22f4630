/* A host whose thread-local data takes most of a worker's stack. */
#include "support/support.h"

enum { KIB = 1024, ROUNDS = 1000 };

static __thread volatile char host_data[700 * KIB];
static threadpool_t *pool;

static void resubmit(void *rounds) {
    volatile char frame[8 * KIB];
    frame[0] = host_data[0];
    if (counter_add(rounds, 1) < ROUNDS) submit(pool, job_of(resubmit, rounds));
    host_data[0] = frame[0];
}

TEST(jobs_that_run_inside_a_submit_do_not_overflow_the_stack) {
    counter_t rounds = {0};
    pool = pool_from(
        (thrmgr_config_t){.max_threads = 1, .queue_max = 1, .stack_size = (size_t)KIB * KIB});
    submit(pool, job_of(resubmit, &rounds));
    drain(pool);
    assert_int_equal(counter_get(&rounds), ROUNDS);
    thrmgr_destroy(pool);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
