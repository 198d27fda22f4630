/* Regular jobs. */
#include "support/support.h"

typedef struct service {
    thrmgr_regular_t *regular;
    thrmgr_job_t round; /* if set, each round also runs this */
    int phase;          /* no lock: 0 at first, 1 once started, 2 once stopped */
    counter_t rounds, stops;
} service_t;

static void on_start(void *arg) { EXPECT_EQ(((service_t *)arg)->phase++, 0); }

static void run_round(void *arg) {
    service_t *service = arg;
    EXPECT_EQ(service->phase, 1);
    counter_add(&service->rounds, 1);
    if (service->round.run) service->round.run(service->round.arg);
}

static void on_stop(void *arg) {
    service_t *service = arg;
    EXPECT_EQ(service->phase++, 1);
    counter_add(&service->stops, 1);
}

static thrmgr_regular_config_t config_of(service_t *service, int period_ms) {
    return (thrmgr_regular_config_t){sizeof(thrmgr_regular_config_t),
                                     "service",
                                     on_start,
                                     run_round,
                                     on_stop,
                                     service,
                                     period_ms,
                                     0};
}

static void start(service_t *service, threadpool_t *pool, int period_ms) {
    const thrmgr_regular_config_t config = config_of(service, period_ms);
    EXPECT_EQ(thrmgr_regular_start(pool, &config, &service->regular), 0);
}

static void stop(void *arg) {
    service_t *service = arg;
    EXPECT_EQ(thrmgr_regular_stop(service->regular), 0);
    EXPECT_EQ(service->phase, 2);
}

TEST(rounds_come_once_a_period_between_the_hooks) {
    threadpool_t *pool = pool_new(2, 0);
    service_t service = {0};
    const double began = now_ms();
    start(&service, pool, SHORT_MS);
    counter_wait(&service.rounds, 4);
    assert_true(now_ms() - began >= 3 * SHORT_MS);
    stop(&service);
    thrmgr_destroy(pool);
}

TEST(the_first_period_counts_from_the_first_round) {
    enum { PERIOD_MS = 10 * SHORT_MS };
    threadpool_t *pool = pool_new(1, 0);
    gate_t gate = {0};
    service_t service = {0};
    hold_workers(pool, &gate, 1);
    start(&service, pool, PERIOD_MS);
    outlast_a_short_timeout();
    const double opened = now_ms();
    gate_open(&gate);
    counter_wait(&service.rounds, 2);
    assert_true(now_ms() - opened >= PERIOD_MS);
    stop(&service);
    thrmgr_destroy(pool);
}

TEST(a_job_that_is_stopped_at_once_still_gets_both_hooks) {
    threadpool_t *pool = pool_new(2, 0);
    for (int i = 0; i < 300; i++) {
        service_t service = {0};
        start(&service, pool, i % 3 - 1);
        stop(&service);
    }
    thrmgr_destroy(pool);
}

TEST(each_wake_brings_a_round_and_no_worker_is_held_between) {
    threadpool_t *pool = pool_new(1, 0);
    const int periods[] = {-1, LONG_MS};
    service_t services[2] = {0};
    for (int i = 0; i < 2; i++) start(&services[i], pool, periods[i]);
    for (int round = 1; round <= 2000; round++) {
        for (int i = 0; i < 2; i++) {
            counter_wait(&services[i].rounds, round);
            assert_int_equal(counter_get(&services[i].rounds), round);
            thrmgr_regular_wake(services[i].regular);
        }
    }
    for (int i = 0; i < 2; i++) stop(&services[i]);
    thrmgr_destroy(pool);
}

TEST(wakes_during_a_round_share_one_more) {
    threadpool_t *pool = pool_new(1, 0);
    gate_t gate = {0};
    service_t service = {.round = job_of(gate_pass, &gate)};
    start(&service, pool, -1);
    counter_wait(&gate.arrived, 1);
    for (int i = 0; i < 3; i++) thrmgr_regular_wake(service.regular);
    gate_open(&gate);
    counter_wait(&service.rounds, 2);
    outlast_a_short_timeout();
    stop(&service);
    assert_int_equal(counter_get(&service.rounds), 2);
    thrmgr_destroy(pool);
}

TEST(rounds_back_to_back_hold_up_neither_jobs_nor_a_drain) {
    threadpool_t *pool = pool_new(1, 4);
    service_t services[2] = {0};
    tally_t tally = {0};
    for (int i = 0; i < 2; i++) start(&services[i], pool, 0);
    for (int round = 1; round <= 50; round++) {
        submit_times(pool, in_bulk(tally_job(&tally)), 10);
        drain(pool);
        assert_tally(&tally, 10 * round, 0);
    }
    for (int i = 0; i < 2; i++) {
        counter_wait(&services[i].rounds, 100);
        stop(&services[i]);
    }
    thrmgr_destroy(pool);
}

static void run_until_cancelled(void *arg) {
    (void)arg;
    WAIT_UNTIL(thrmgr_cancelled());
}

TEST(stop_and_close_cancel_a_round_which_a_drain_does_not_wait_for) {
    for (int way = 0; way < 3; way++) {
        threadpool_t *pool = pool_new(1, 0);
        service_t service = {.round = job_of(run_until_cancelled, NULL)};
        start(&service, pool, 0);
        counter_wait(&service.rounds, 1);
        assert_int_equal(thrmgr_drain(pool, 0), 0);
        if (way == 0) stop(&service);
        if (way == 1) assert_int_equal(thrmgr_close(pool, THRMGR_DISCARD), 0);
        thrmgr_destroy(pool);
        assert_int_equal(service.phase, 2);
        if (way == 0) continue;
        thrmgr_regular_wake(service.regular);
        stop(&service);
        assert_int_equal(counter_get(&service.rounds), 1);
    }
}

/* The idle strands keep the close busy between cancelling the round and reaching its job. */
TEST(no_round_follows_one_that_a_discard_has_cancelled) {
    static thrmgr_strand_t *idle[20000];
    threadpool_t *pool = pool_new(1, 0);
    for (size_t i = 0; i < COUNT_OF(idle); i++) idle[i] = strand_new(pool, 1);
    service_t service = {.round = job_of(run_until_cancelled, NULL)};
    start(&service, pool, 0);
    counter_wait(&service.rounds, 1);
    assert_int_equal(thrmgr_close(pool, THRMGR_DISCARD), 0);
    stop(&service);
    assert_int_equal(counter_get(&service.rounds), 1);
    for (size_t i = 0; i < COUNT_OF(idle); i++) thrmgr_strand_release(idle[i]);
    thrmgr_destroy(pool);
}

static void stop_own(void *service) {
    EXPECT_EQ(thrmgr_regular_stop(((service_t *)service)->regular), 0);
    EXPECT_EQ(thrmgr_cancelled(), 1);
}

TEST(a_round_may_stop_its_own_job) {
    threadpool_t *pool = pool_new(2, 0);
    service_t service = {.round = job_of(stop_own, &service)};
    start(&service, pool, 0);
    counter_wait(&service.stops, 1);
    thrmgr_destroy(pool);
    assert_int_equal(counter_get(&service.rounds), 1);
}

static threadpool_t *full_pool;

static void stop_from_inside(void *service) {
    EXPECT_EQ(thrmgr_regular_stop(((service_t *)service)->regular), EDEADLK);
}

static void submit_stopper(void *service) {
    submit(full_pool, job_of(do_nothing, NULL));
    submit(full_pool, job_of(stop_from_inside, service));
}

TEST(a_job_that_runs_inside_a_round_cannot_outwait_it) {
    full_pool = pool_new(1, 1);
    service_t service = {.round = job_of(submit_stopper, &service)};
    start(&service, full_pool, -1);
    counter_wait(&service.stops, 1);
    thrmgr_destroy(full_pool);
}

TEST(the_stop_hook_may_free_its_own_job_after_a_close) {
    threadpool_t *pool = pool_new(1, 0);
    service_t service = {0};
    thrmgr_regular_config_t config = config_of(&service, -1);
    config.on_stop = stop_own;
    assert_int_equal(thrmgr_regular_start(pool, &config, &service.regular), 0);
    counter_wait(&service.rounds, 1);
    thrmgr_destroy(pool);
}

TEST(the_only_worker_can_stop_a_job_even_with_exclusive_mode_pending) {
    threadpool_t *pool = pool_new(1, 1);
    service_t services[2] = {0};
    actor_t job = {0};
    actor_t holder = {0};
    actor_start_job(&job, pool, NULL);
    for (int i = 0; i < 2; i++) start(&services[i], pool, 0);
    actor_do(&job, call_function(stop, &services[0]));
    actor_start_thread(&holder);
    actor_block_in(&holder, call_exclusive_begin(pool, THRMGR_FOREVER));
    actor_begin(&job, call_function(stop, &services[1]));
    actor_finish(&job);
    assert_int_equal(actor_result(&holder), 0);
    actor_begin(&holder, call_exclusive_end(pool));
    assert_int_equal(actor_finish(&holder), 0);
    thrmgr_destroy(pool);
}

TEST(the_holder_of_exclusive_mode_gets_edeadlk_and_on_stop_runs_afterwards) {
    threadpool_t *pool = pool_new(2, 0);
    service_t service = {0};
    start(&service, pool, 0);
    assert_int_equal(thrmgr_exclusive_begin(pool, THRMGR_FOREVER), 0);
    assert_int_equal(thrmgr_regular_stop(service.regular), EDEADLK);
    assert_int_equal(counter_get(&service.stops), 0);
    assert_int_equal(thrmgr_exclusive_end(pool), 0);
    counter_wait(&service.stops, 1);
    thrmgr_destroy(pool);
}

static void exit_thread(void *arg) { pthread_exit(arg); }

TEST(pthread_exit_ends_only_the_round) {
    threadpool_t *pool = pool_new(1, 0);
    service_t service = {.round = job_of(exit_thread, NULL)};
    start(&service, pool, 0);
    counter_wait(&service.rounds, 3);
    stop(&service);
    thrmgr_destroy(pool);
}

TEST(a_refused_job_gets_no_call) {
    threadpool_t *pool = pool_new(1, 0);
    service_t service = {0};
    const thrmgr_regular_config_t good = config_of(&service, 0);
    thrmgr_regular_config_t bad[] = {good, good, good, good};
    bad[0].run = NULL;
    bad[1].period_ms = -2;
    bad[2].flags = 1;
    bad[3].size = 0;
    for (int i = 0; i < COUNT_OF(bad); i++) {
        assert_int_equal(thrmgr_regular_start(pool, &bad[i], &service.regular), EINVAL);
    }
    assert_int_equal(thrmgr_regular_start(pool, NULL, &service.regular), EINVAL);
    assert_int_equal(thrmgr_regular_start(NULL, &good, &service.regular), EINVAL);
    assert_int_equal(thrmgr_regular_start(pool, &good, NULL), EINVAL);
    assert_int_equal(thrmgr_close(pool, THRMGR_FINISH), 0);
    assert_int_equal(thrmgr_regular_start(pool, &good, &service.regular), ESHUTDOWN);
    assert_null(service.regular);
    thrmgr_regular_wake(NULL);
    assert_int_equal(thrmgr_regular_stop(NULL), 0);
    thrmgr_destroy(pool);
    assert_int_equal(service.phase, 0);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
