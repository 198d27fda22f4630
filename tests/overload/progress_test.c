/* The jobs of a full pool can hand on their results and their successors, and nest deeply. */
#include <alloca.h>

#include "ways_in.h"

static const struct shape {
    int threads, queue_max;
} shapes[] = {{1, 1}, {1, 16}, {2, 1}, {2, 16}, {6, 64}};

static inlet_t inlet;
static counter_t arrived, refused;

static void open_shape(way_t way, thrmgr_fn run, struct shape shape) {
    arrived = refused = (counter_t){0};
    inlet_open(&inlet, way, run, shape.threads, shape.queue_max);
}

static void close_and_count(int expected) {
    inlet_close(&inlet);
    assert_int_equal(counter_get(&refused), 0);
    assert_int_equal(counter_get(&arrived), expected);
}

static void send_results(void *strand) {
    const thrmgr_job_t result = job_of(counter_job, &arrived);
    for (int i = 0; i < 3; i++) {
        if (thrmgr_strand_submit(strand, &result, THRMGR_FOREVER) != 0) counter_job(&refused);
    }
}

static void assert_results_arrive(int strand_count, int strand_queue_max) {
    const int jobs = scaled(200, 20);
    for (way_t way = 0; way < WAYS; way++) {
        for (int shape = 0; shape < COUNT_OF(shapes); shape++) {
            thrmgr_strand_t *strands[8];
            open_shape(way, send_results, shapes[shape]);
            for (int i = 0; i < strand_count; i++)
                strands[i] = strand_new(inlet.pool, strand_queue_max);
            for (int i = 0; i < jobs; i++) inlet_fill(&inlet, strands[i % strand_count], 1);
            close_and_count(3 * jobs);
            for (int i = 0; i < strand_count; i++) thrmgr_strand_release(strands[i]);
        }
    }
}

TEST(every_result_reaches_one_strand) { assert_results_arrive(1, 8); }

TEST(every_result_reaches_many_strands_that_hold_one_event) { assert_results_arrive(8, 1); }

TEST(every_result_passes_from_one_full_strand_to_the_next) {
    for (int threads = 1; threads <= 3; threads++) {
        open_shape(SINGLE, do_nothing, (struct shape){threads, 1});
        thrmgr_strand_t *first = strand_new(inlet.pool, 1);
        thrmgr_strand_t *second = strand_new(inlet.pool, 1);
        for (int i = 0; i < 100; i++) post(first, job_of(send_results, second));
        close_and_count(300);
        thrmgr_strand_release(first);
        thrmgr_strand_release(second);
    }
}

static void leave_successor(void *left) {
    if (left == NULL) {
        counter_job(&arrived);
    } else if (inlet_submit(&inlet, (void *)((intptr_t)left - 1)) != 0) {
        counter_job(&refused);
    }
}

TEST(a_job_can_always_leave_one_successor) {
    const intptr_t length = 3 * THRMGR_INLINE_DEPTH_LIMIT;
    for (way_t way = 0; way < WAYS; way++) {
        for (int shape = 0; shape < scaled(COUNT_OF(shapes), 4); shape++) {
            const int relays = shapes[shape].queue_max + 4;
            open_shape(way, leave_successor, shapes[shape]);
            inlet_fill(&inlet, (void *)length, relays);
            close_and_count(relays);
        }
    }
}

enum { KIB = 1024, ROOMY = 1 << 20 };

/* Each job forks one child and waits for it, until a fork is refused. */
static struct descent {
    int queue_max;
    size_t stack_size, frame_size;
    bool is_classic;
} descent;
static threadpool_t *pool;

static void descend(void *own_group) {
    volatile char *frame = alloca(descent.frame_size + 1);
    frame[0] = frame[descent.frame_size] = 0;
    counter_job(&arrived);
    jobgroup_t *group = thrmgr_group_new();
    int result = 0;
    if (descent.is_classic) {
        result = thrmgr_group_dispatch(pool, group, group, 0) ? 0 : errno;
        thrmgr_group_waitforall(group, NULL, NULL, NULL);
        thrmgr_group_finished(own_group, EXIT_OK);
    } else {
        const thrmgr_job_t child = in_group(group, job_of(descend, NULL));
        result = thrmgr_submit(pool, &child, THRMGR_FOREVER);
        EXPECT_EQ(thrmgr_group_wait(group, THRMGR_FOREVER), 0);
        thrmgr_group_release(group);
    }
    if (result == 0) return;
    EXPECT(result == ENOMEM || (result == EDEADLK && descent.queue_max != ROOMY));
    counter_job(&refused);
}

static void assert_one_fork_is_refused(struct descent how, int least_depth) {
    descent = how;
    for (int threads = 1; threads <= 2; threads++) {
        arrived = refused = (counter_t){0};
        pool = pool_from((thrmgr_config_t){.max_threads = threads,
                                           .queue_max = how.queue_max,
                                           .stack_size = how.stack_size,
                                           .handler = descend});
        submit(pool, job_of(descend, NULL));
        drain(pool);
        thrmgr_destroy(pool);
        assert_int_equal(counter_get(&refused), 1);
        assert_in_range(counter_get(&arrived), scaled(least_depth, 2), ROOMY);
    }
}

TEST(endless_nesting_ends_in_a_refused_fork) {
    assert_one_fork_is_refused((struct descent){.queue_max = ROOMY, .stack_size = 1024 * KIB}, 200);
}

TEST(endless_nesting_ends_on_a_small_stack) {
    assert_one_fork_is_refused((struct descent){.queue_max = ROOMY, .stack_size = 128 * KIB}, 20);
}

TEST(endless_nesting_ends_with_large_frames) {
    assert_one_fork_is_refused(
        (struct descent){.queue_max = ROOMY, .stack_size = 1024 * KIB, .frame_size = 32 * KIB}, 16);
}

TEST(endless_nesting_ends_in_a_pool_with_one_slot) {
    assert_one_fork_is_refused((struct descent){.queue_max = 1, .stack_size = 256 * KIB}, 40);
}

TEST(endless_nesting_ends_with_classic_calls) {
    assert_one_fork_is_refused(
        (struct descent){.queue_max = ROOMY, .stack_size = 256 * KIB, .is_classic = true}, 40);
}

/* These jobs are all queued beforehand, so there is no fork to refuse. Each waits for the next. */
enum { LINKS = 1000 };
static jobgroup_t *links[LINKS + 1];

static void wait_for_next(void *own_link) {
    const int result = thrmgr_group_wait(((jobgroup_t **)own_link)[1], THRMGR_FOREVER);
    EXPECT(result == 0 || result == EDEADLK);
    counter_job(&arrived);
}

TEST(a_long_line_of_queued_jobs_that_wait_for_each_other_ends) {
    gate_t start = {0};
    arrived = (counter_t){0};
    pool = pool_from((thrmgr_config_t){.max_threads = 1, .stack_size = 256 * KIB});
    hold_workers(pool, &start, 1);
    for (int i = 0; i < LINKS; i++) {
        links[i] = thrmgr_group_new();
        submit(pool, in_group(links[i], job_of(wait_for_next, &links[i])));
    }
    gate_open(&start);
    thrmgr_destroy(pool);
    for (int i = 0; i < LINKS; i++) thrmgr_group_release(links[i]);
    assert_int_equal(counter_get(&arrived), LINKS);
}

static void waitforall_next(void *own_link) {
    jobgroup_t **link = own_link;
    unsigned errors = 0;
    thrmgr_group_waitforall(link[1], NULL, &errors, NULL);
    if (errors != 0) EXPECT_EQ(errno, ENOMEM);
    counter_add(&refused, (int)errors);
    counter_job(&arrived);
    thrmgr_group_finished(link[0], EXIT_OK);
}

TEST(a_long_line_of_classic_jobs_that_wait_for_each_other_ends) {
    gate_t start = {0};
    arrived = refused = (counter_t){0};
    pool = pool_from(
        (thrmgr_config_t){.max_threads = 1, .stack_size = 256 * KIB, .handler = waitforall_next});
    hold_workers(pool, &start, 1);
    for (int i = 0; i < LINKS; i++) {
        links[i] = thrmgr_group_new();
        assert_true(thrmgr_group_dispatch(pool, links[i], &links[i], 0));
    }
    gate_open(&start);
    thrmgr_destroy(pool);
    thrmgr_group_release(links[0]);
    assert_int_equal(counter_get(&arrived), LINKS);
    assert_int_not_equal(counter_get(&refused), 0);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
