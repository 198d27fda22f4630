/* Strands: order, the bound, purge, shutdown, and their part in closing and exclusive mode. */
#include "support/support.h"

#include <malloc.h>

static void post_letters(thrmgr_strand_t *strand, trail_t *trail, const char *letters) {
    for (; *letters; letters++) post(strand, trail_job(trail, *letters));
}

static void on_shutdown(thrmgr_strand_t *strand, thrmgr_job_t job) {
    EXPECT_EQ(thrmgr_strand_on_shutdown(strand, job.run, job.arg), 0);
}

/* A strand with room for one event, which is taken, and whose running event stands at the gate. */
static stage_t stage_full(int max_threads, gate_t *gate, tally_t *tally) {
    const stage_t stage = stage_new(max_threads, 1);
    hold_strand(stage.strand, gate);
    post(stage.strand, tally_job(tally));
    return stage;
}

enum { PRODUCERS = 4, EVENTS_EACH = 5000 };

static struct {
    thrmgr_strand_t *strand;
    int next[PRODUCERS]; /* no lock: the strand's own */
} ordered;

static void check_order(void *arg) {
    const int number = (int)(intptr_t)arg;
    EXPECT_EQ(ordered.next[number % PRODUCERS]++, number / PRODUCERS);
}

static void *produce_in_order(void *first) {
    for (intptr_t i = (intptr_t)first; i < PRODUCERS * EVENTS_EACH; i += PRODUCERS) {
        post(ordered.strand, job_of(check_order, (void *)i));
    }
    return NULL;
}

TEST(events_run_in_order_and_share_state_without_a_lock) {
    const int bounds[] = {3, 1024};
    for (int round = 0; round < COUNT_OF(bounds); round++) {
        const stage_t stage = stage_new(4, bounds[round]);
        pthread_t threads[PRODUCERS];
        memset(&ordered, 0, sizeof ordered);
        ordered.strand = stage.strand;
        for (intptr_t i = 0; i < PRODUCERS; i++) {
            assert_int_equal(pthread_create(&threads[i], NULL, produce_in_order, (void *)i), 0);
        }
        for (int i = 0; i < PRODUCERS; i++) pthread_join(threads[i], NULL);
        drain(stage.pool);
        for (int i = 0; i < PRODUCERS; i++) assert_int_equal(ordered.next[i], EVENTS_EACH);
        stage_end(stage);
    }
}

TEST(after_its_quantum_a_flooded_strand_goes_behind_other_work) {
    const stage_t stage = stage_new(1, 0);
    const thrmgr_strand_config_t config = {.size = sizeof config, .quantum = 2};
    thrmgr_strand_t *other = NULL;
    gate_t gate = {0};
    trail_t trail = {0};
    assert_int_equal(thrmgr_strand_create(stage.pool, &config, &other), 0);
    hold_workers(stage.pool, &gate, 1);
    post_letters(stage.strand, &trail, "aaaaaaaaaaaa");
    post_letters(other, &trail, "bbb");
    submit(stage.pool, trail_job(&trail, 'j'));
    gate_open(&gate);
    thrmgr_strand_release(other);
    stage_end(stage);
    assert_string_equal(trail.text, "aaaaabbjaaaaabaa");
}

enum { CHAIN = 10000 };
static thrmgr_strand_t *chain[CHAIN];
static int hops;

static void pass_on(void *arg) {
    (void)arg;
    if (++hops < CHAIN) post(chain[hops], job_of(pass_on, NULL));
}

TEST(a_message_passes_along_ten_thousand_strands_before_a_drain_ends) {
    threadpool_t *pool = pool_new(4, 1);
    for (int i = 0; i < CHAIN; i++) chain[i] = strand_new(pool, 1);
    post(chain[0], job_of(pass_on, NULL));
    drain(pool);
    assert_int_equal(hops, CHAIN);
    for (int i = 0; i < CHAIN; i++) thrmgr_strand_release(chain[i]);
    thrmgr_destroy(pool);
}

TEST(an_idle_strand_takes_no_thread_and_at_most_256_bytes) {
    enum { STRANDS = 100000, BACKLOG = 10, SLACK = 16384 };
    static thrmgr_strand_t *strands[STRANDS];
    const thrmgr_strand_config_t config = {.size = sizeof config, .name = "fifteen letters"};
    const size_t at_first = mallinfo2().uordblks;
    threadpool_t *pool = pool_new(1, 0);
    gate_t gate = {0};
    const size_t before = mallinfo2().uordblks;
    if (before == at_first) {
        thrmgr_destroy(pool);
        skip_because("another allocator has replaced glibc's");
    }
    for (int i = 0; i < STRANDS; i++)
        EXPECT_EQ(thrmgr_strand_create(pool, &config, &strands[i]), 0);
    assert_int_equal(stats_of(pool).threads_started, 0);
    hold_workers(pool, &gate, 1);
    for (int i = 0; i < STRANDS * BACKLOG; i++)
        post(strands[i / BACKLOG], job_of(do_nothing, NULL));
    gate_open(&gate);
    drain(pool);
    assert_in_range(mallinfo2().uordblks - before, STRANDS, 256 * STRANDS + 4 * SLACK);
    for (int i = 0; i < STRANDS; i++) thrmgr_strand_release(strands[i]);
    assert_true(mallinfo2().uordblks < before + 4 * SLACK);
    thrmgr_destroy(pool);
}

TEST(the_bound_counts_queued_events_and_not_the_running_one) {
    const stage_t stage = stage_new(2, 3);
    gate_t gate = {0};
    tally_t tally = {0};
    const thrmgr_job_t event = tally_job(&tally);
    hold_strand(stage.strand, &gate);
    for (int i = 0; i < 3; i++) assert_int_equal(try_post(stage.strand, event), 0);
    assert_int_equal(try_post(stage.strand, event), EAGAIN);
    assert_int_equal(thrmgr_strand_submit(stage.strand, &event, SHORT_MS), ETIMEDOUT);
    assert_int_equal(thrmgr_drain(stage.pool, 0), EAGAIN);
    gate_open(&gate);
    stage_end(stage);
    assert_tally(&tally, 3, 0);
}

TEST(a_full_pool_does_not_hold_up_a_strand) {
    threadpool_t *pool = pool_new(2, 1);
    const stage_t stage = {pool, strand_new(pool, 0)};
    gate_t gate = {0};
    counter_t ran = {0};
    hold_workers(pool, &gate, 1);
    assert_int_equal(try_submit(pool, job_of(do_nothing, NULL)), EAGAIN);
    assert_int_equal(try_post(stage.strand, job_of(counter_job, &ran)), 0);
    counter_wait(&ran, 1);
    gate_open(&gate);
    stage_end(stage);
}

TEST(blocked_producers_enter_in_order_of_arrival) {
    gate_t gate = {0};
    tally_t tally = {0};
    trail_t trail = {0};
    actor_t producers[3] = {0};
    const stage_t stage = stage_full(1, &gate, &tally);
    for (int i = 0; i < COUNT_OF(producers); i++) {
        actor_start_thread(&producers[i]);
        actor_block_in(&producers[i],
                       call_post(stage.strand, trail_job(&trail, "abc"[i]), THRMGR_FOREVER));
    }
    gate_open(&gate);
    for (int i = 0; i < COUNT_OF(producers); i++) assert_int_equal(actor_finish(&producers[i]), 0);
    stage_end(stage);
    assert_string_equal(trail.text, "abc");
}

TEST(a_blocked_producer_gets_the_first_free_place_of_a_strand_that_stalls) {
    const stage_t stage = stage_new(1, 8);
    gate_t gates[2] = {0};
    actor_t producer = {0};
    hold_strand(stage.strand, &gates[0]);
    for (int i = 0; i < 8; i++) post(stage.strand, job_of(gate_pass, &gates[1]));
    actor_start_thread(&producer);
    actor_block_in(&producer, call_post(stage.strand, job_of(do_nothing, NULL), THRMGR_FOREVER));
    gate_open(&gates[0]);
    assert_int_equal(actor_finish(&producer), 0);
    gate_open(&gates[1]);
    stage_end(stage);
}

TEST(an_event_cannot_wait_for_room_in_its_own_strand_and_makes_room_in_another) {
    const stage_t stage = stage_new(1, 1);
    thrmgr_strand_t *other = strand_new(stage.pool, 1);
    tally_t tally = {0};
    actor_t event = {0};
    actor_start_event(&event, stage.strand);
    post(stage.strand, tally_job(&tally));
    post(other, tally_job(&tally));
    assert_int_equal(actor_do(&event, call_post(stage.strand, tally_job(&tally), LONG_MS)),
                     EDEADLK);
    assert_int_equal(actor_do(&event, call_post(other, tally_job(&tally), THRMGR_FOREVER)), 0);
    assert_tally(&tally, 1, 0);
    actor_finish(&event);
    thrmgr_strand_release(other);
    stage_end(stage);
    assert_tally(&tally, 3, 0);
}

TEST(of_two_full_strands_that_wait_for_each_other_one_gives_way) {
    threadpool_t *pool = pool_new(4, 0);
    thrmgr_strand_t *strands[] = {strand_new(pool, 1), strand_new(pool, 1)};
    actor_t events[2] = {0};
    tally_t tally = {0};
    for (int i = 0; i < 2; i++) {
        actor_start_event(&events[i], strands[i]);
        post(strands[i], tally_job(&tally));
    }
    for (int i = 0; i < 2; i++) {
        actor_begin(&events[i], call_post(strands[1 - i], tally_job(&tally), THRMGR_FOREVER));
    }
    WAIT_UNTIL(actor_has_answered(&events[0]) || actor_has_answered(&events[1]));
    const int loser = actor_has_answered(&events[0]) ? 0 : 1;
    assert_int_equal(actor_finish(&events[loser]), EDEADLK);
    assert_int_equal(actor_finish(&events[1 - loser]), 0);
    for (int i = 0; i < 2; i++) thrmgr_strand_release(strands[i]);
    thrmgr_destroy(pool);
    assert_tally(&tally, 3, 0);
}

TEST(purge_drops_what_matches_and_keeps_the_rest_in_order) {
    const stage_t stage = stage_new(1, 0);
    gate_t gate = {0};
    trail_t trail = {0};
    tally_t tally = {0};
    const thrmgr_job_t marked = trail_job(&trail, 'x');
    hold_strand(stage.strand, &gate);
    for (const char *letter = "abc"; *letter; letter++) {
        post(stage.strand, marked);
        post(stage.strand, trail_job(&trail, *letter));
        post(stage.strand, tally_job(&tally));
        post(stage.strand, job_of(do_nothing, &tally));
    }
    assert_int_equal(thrmgr_strand_purge(stage.strand, marked.run, &tally), 0);
    assert_int_equal(thrmgr_strand_purge(stage.strand, marked.run, marked.arg), 3);
    assert_int_equal(thrmgr_strand_purge(stage.strand, do_nothing, NULL), 3);
    assert_int_equal(thrmgr_strand_purge(stage.strand, NULL, &tally), 3);
    assert_tally(&tally, 0, 3);
    gate_open(&gate);
    stage_end(stage);
    assert_string_equal(trail.text, "XXXabc");
}

TEST(purge_lets_a_blocked_producer_in) {
    gate_t gate = {0};
    tally_t tally = {0};
    actor_t producer = {0};
    const stage_t stage = stage_full(1, &gate, &tally);
    actor_start_thread(&producer);
    actor_block_in(&producer, call_post(stage.strand, tally_job(&tally), THRMGR_FOREVER));
    assert_int_equal(thrmgr_strand_purge(stage.strand, NULL, NULL), 1);
    assert_int_equal(actor_finish(&producer), 0);
    gate_open(&gate);
    stage_end(stage);
    assert_tally(&tally, 1, 1);
}

static void purge_all(void *strand) { EXPECT_EQ(thrmgr_strand_purge(strand, NULL, NULL), 1); }

TEST(handlers_and_drains_wait_for_a_drop_that_is_under_way) {
    const stage_t stage = stage_new(1, 0);
    gate_t running = {0};
    gate_t dropping = {0};
    counter_t handled = {0};
    actor_t purger = {0};
    on_shutdown(stage.strand, job_of(counter_job, &handled));
    hold_strand(stage.strand, &running);
    post(stage.strand, (thrmgr_job_t){.run = do_nothing, .arg = &dropping, .drop = gate_pass});
    actor_start_thread(&purger);
    actor_begin(&purger, call_function(purge_all, stage.strand));
    counter_wait(&dropping.arrived, 1);
    thrmgr_strand_shutdown(stage.strand);
    gate_open(&running);
    assert_int_equal(thrmgr_drain(stage.pool, SHORT_MS), ETIMEDOUT);
    assert_int_equal(counter_get(&handled), 0);
    gate_open(&dropping);
    drain(stage.pool);
    assert_int_equal(counter_get(&handled), 1);
    actor_finish(&purger);
    stage_end(stage);
}

TEST(shutdown_refuses_new_events_runs_the_old_and_then_the_handlers_last_first) {
    const stage_t stage = stage_new(2, 2);
    gate_t gate = {0};
    trail_t trail = {0};
    actor_t producer = {0};
    on_shutdown(stage.strand, trail_job(&trail, 'z'));
    on_shutdown(stage.strand, trail_job(&trail, 'y'));
    hold_strand(stage.strand, &gate);
    post_letters(stage.strand, &trail, "ab");
    actor_start_thread(&producer);
    actor_block_in(&producer, call_post(stage.strand, trail_job(&trail, 'c'), THRMGR_FOREVER));
    thrmgr_strand_shutdown(stage.strand);
    thrmgr_strand_shutdown(stage.strand);
    assert_int_equal(actor_finish(&producer), ESHUTDOWN);
    assert_int_equal(thrmgr_strand_on_shutdown(stage.strand, do_nothing, NULL), ESHUTDOWN);
    gate_open(&gate);
    drain(stage.pool);
    assert_string_equal(trail.text, "abyz");
    stage_end(stage);
}

static void release_strand(void *strand) { thrmgr_strand_release(strand); }

TEST(the_last_release_shuts_down_even_from_an_event) {
    const stage_t stage = stage_new(2, 0);
    counter_t handled = {0};
    on_shutdown(stage.strand, job_of(counter_job, &handled));
    thrmgr_strand_retain(stage.strand);
    thrmgr_strand_release(stage.strand);
    drain(stage.pool);
    assert_int_equal(counter_get(&handled), 0);
    post(stage.strand, job_of(release_strand, stage.strand));
    counter_wait(&handled, 1);
    thrmgr_destroy(stage.pool);
}

TEST(a_strand_is_shut_down_with_its_pool_and_may_outlive_it) {
    const stage_t stage = stage_new(1, 0);
    thrmgr_strand_t *late = stage.strand;
    gate_t gate = {0};
    trail_t trail = {0};
    on_shutdown(stage.strand, trail_job(&trail, 'z'));
    hold_strand(stage.strand, &gate);
    post_letters(stage.strand, &trail, "ab");
    assert_int_equal(thrmgr_close(stage.pool, THRMGR_FINISH), 0);
    assert_int_equal(thrmgr_strand_create(stage.pool, NULL, &late), ESHUTDOWN);
    assert_null(late);
    gate_open(&gate);
    thrmgr_destroy(stage.pool);
    assert_string_equal(trail.text, "abz");
    assert_int_equal(try_post(stage.strand, trail_job(&trail, 'c')), ESHUTDOWN);
    assert_int_equal(thrmgr_strand_purge(stage.strand, NULL, NULL), 0);
    thrmgr_strand_release(stage.strand);
}

static void run_until_cancelled(void *started) {
    counter_add(started, 1);
    WAIT_UNTIL(thrmgr_cancelled());
}

TEST(discard_drops_the_queued_events_before_it_returns_and_still_runs_the_handlers) {
    const stage_t stage = stage_new(1, 0);
    counter_t started = {0};
    counter_t handled = {0};
    trail_t trail = {0};
    on_shutdown(stage.strand, job_of(counter_job, &handled));
    post(stage.strand, job_of(run_until_cancelled, &started));
    counter_wait(&started, 1);
    post_letters(stage.strand, &trail, "abc");
    assert_int_equal(thrmgr_close(stage.pool, THRMGR_DISCARD), 0);
    assert_string_equal(trail.text, "ABC");
    counter_wait(&handled, 1);
    stage_end(stage);
}

static void destroy_pool(void *pool) { thrmgr_destroy(pool); }

TEST(an_event_may_destroy_its_pool) {
    const int pools = pool_count();
    const stage_t stage = stage_new(1, 0);
    gate_t gate = {0};
    static counter_t ran;
    on_shutdown(stage.strand, job_of(counter_job, &ran));
    hold_strand(stage.strand, &gate);
    post(stage.strand, job_of(destroy_pool, stage.pool));
    post(stage.strand, job_of(counter_job, &ran));
    gate_open(&gate);
    WAIT_UNTIL(pool_count() == pools);
    assert_int_equal(counter_get(&ran), 2);
    thrmgr_strand_release(stage.strand);
}

static void exit_thread(void *arg) { pthread_exit(arg); }

TEST(pthread_exit_ends_only_the_event_or_handler_that_calls_it) {
    const stage_t stage = stage_new(1, 0);
    trail_t trail = {0};
    on_shutdown(stage.strand, trail_job(&trail, 'z'));
    on_shutdown(stage.strand, job_of(exit_thread, NULL));
    for (const char *letter = "ab"; *letter; letter++) {
        post(stage.strand, job_of(exit_thread, NULL));
        post(stage.strand, trail_job(&trail, *letter));
    }
    stage_end(stage);
    assert_string_equal(trail.text, "abz");
}

static void await_pending_exclusive(threadpool_t *pool, actor_t *requester) {
    actor_start_thread(requester);
    actor_block_in(requester, call_exclusive_begin(pool, THRMGR_FOREVER));
}

TEST(exclusive_mode_stops_a_strand_after_its_current_event) {
    gate_t gate = {0};
    tally_t tally = {0};
    actor_t holder = {0};
    const stage_t stage = stage_full(2, &gate, &tally);
    await_pending_exclusive(stage.pool, &holder);
    gate_open(&gate);
    assert_int_equal(actor_result(&holder), 0);
    assert_int_equal(actor_do(&holder, call_post(stage.strand, tally_job(&tally), THRMGR_FOREVER)),
                     EDEADLK);
    assert_tally(&tally, 0, 0);
    actor_begin(&holder, call_exclusive_end(stage.pool));
    assert_int_equal(actor_finish(&holder), 0);
    stage_end(stage);
    assert_tally(&tally, 1, 0);
}

TEST(the_holders_drain_minds_only_strands_that_have_events_or_handlers) {
    const stage_t stage = stage_new(1, 0);
    thrmgr_strand_t *released = strand_new(stage.pool, 0);
    tally_t tally = {0};
    counter_t calls = {0};
    assert_int_equal(thrmgr_exclusive_begin(stage.pool, THRMGR_FOREVER), 0);
    post(stage.strand, tally_job(&tally));
    post(released, tally_job(&tally));
    assert_int_equal(thrmgr_strand_purge(released, NULL, NULL), 1);
    thrmgr_strand_release(released);
    assert_int_equal(thrmgr_drain(stage.pool, THRMGR_FOREVER), EDEADLK);
    assert_int_equal(thrmgr_strand_purge(stage.strand, NULL, NULL), 1);
    drain(stage.pool);

    thrmgr_timer_t *timer = timer_new(stage.strand, 0, 0, counter_job, &calls);
    await_background_thread();
    drain(stage.pool);
    post(stage.strand, tally_job(&tally));
    assert_int_equal(thrmgr_drain(stage.pool, THRMGR_FOREVER), EDEADLK);
    assert_int_equal(thrmgr_exclusive_end(stage.pool), 0);
    drain(stage.pool);
    assert_int_equal(counter_get(&calls), 1);
    assert_tally(&tally, 1, 2);

    assert_int_equal(thrmgr_exclusive_begin(stage.pool, THRMGR_FOREVER), 0);
    assert_int_equal(thrmgr_strand_on_shutdown(stage.strand, counter_job, &calls), 0);
    thrmgr_strand_shutdown(stage.strand);
    assert_int_equal(thrmgr_drain(stage.pool, THRMGR_FOREVER), EDEADLK);
    assert_int_equal(thrmgr_timer_destroy(timer), 0);
    stage_end(stage);
    assert_int_equal(counter_get(&calls), 2);
}

TEST(pending_exclusive_mode_lets_a_job_make_just_the_room_that_it_needs) {
    const stage_t stage = stage_new(2, 2);
    trail_t trail = {0};
    actor_t job = {0};
    actor_t holder = {0};
    actor_start_job(&job, stage.pool, NULL);
    await_pending_exclusive(stage.pool, &holder);
    post_letters(stage.strand, &trail, "ab");
    actor_begin(&job, call_post(stage.strand, trail_job(&trail, 'c'), THRMGR_FOREVER));
    assert_int_equal(actor_finish(&job), 0);
    assert_int_equal(actor_result(&holder), 0);
    assert_string_equal(trail.text, "a");
    actor_begin(&holder, call_exclusive_end(stage.pool));
    assert_int_equal(actor_finish(&holder), 0);
    stage_end(stage);
    assert_string_equal(trail.text, "abc");
}

enum { READERS = 6 };

static struct {
    int first_half, second_half; /* no lock: written only in exclusive mode */
    thrmgr_strand_t *strands[READERS];
    counter_t reads;
} reload;

static void read_settings(void *strand) {
    EXPECT_EQ(reload.first_half, reload.second_half);
    counter_add(&reload.reads, 1);
    const int result = try_post(strand, job_of(read_settings, strand));
    EXPECT(result == 0 || result == ESHUTDOWN);
}

TEST(events_never_see_a_half_made_reload) {
    threadpool_t *pool = pool_new(4, 0);
    for (int i = 0; i < READERS; i++) {
        reload.strands[i] = strand_new(pool, 0);
        post(reload.strands[i], job_of(read_settings, reload.strands[i]));
    }
    for (int round = 0; round < 50; round++) {
        assert_int_equal(thrmgr_exclusive_begin(pool, THRMGR_FOREVER), 0);
        const int reads = counter_get(&reload.reads);
        reload.first_half++;
        pause_briefly();
        reload.second_half++;
        assert_int_equal(counter_get(&reload.reads), reads);
        assert_int_equal(thrmgr_exclusive_end(pool), 0);
        counter_wait(&reload.reads, reads + READERS);
    }
    thrmgr_destroy(pool);
    for (int i = 0; i < READERS; i++) thrmgr_strand_release(reload.strands[i]);
}

TEST(statistics_show_the_name_of_the_event_or_else_of_the_strand) {
    threadpool_t *pool = pool_new(2, 0);
    char name[] = "zone";
    const thrmgr_strand_config_t config = {.size = sizeof config, .name = name};
    thrmgr_strand_t *strands[2];
    gate_t gate = {0};
    char *text = NULL;
    for (int i = 0; i < 2; i++)
        assert_int_equal(thrmgr_strand_create(pool, &config, &strands[i]), 0);
    name[0] = 'l';
    post(strands[0], (thrmgr_job_t){.run = gate_pass, .arg = &gate, .name = "transfer"});
    post(strands[1], job_of(gate_pass, &gate));
    counter_wait(&gate.arrived, 2);
    assert_int_equal(thrmgr_format_stats(THRMGR_FORMAT_CLAMD, &text), 0);
    assert_non_null(strstr(text, "\ttransfer "));
    assert_non_null(strstr(text, "\tzone "));
    free(text);
    gate_open(&gate);
    for (int i = 0; i < 2; i++) thrmgr_strand_release(strands[i]);
    thrmgr_destroy(pool);
}

TEST(bad_arguments_are_refused) {
    const stage_t stage = stage_new(1, 0);
    jobgroup_t *group = thrmgr_group_new();
    tally_t tally = {0};
    thrmgr_strand_t *strand = NULL;
    const thrmgr_strand_config_t configs[] = {
        {.size = 0},
        {.size = sizeof configs[0], .quantum = -1},
        {.size = sizeof configs[0], .queue_max = -1},
        {.size = sizeof configs[0], .queue_max = THRMGR_QUEUE_LIMIT + 1}};
    for (int i = 0; i < COUNT_OF(configs); i++) {
        assert_int_equal(thrmgr_strand_create(stage.pool, &configs[i], &strand), EINVAL);
    }
    assert_int_equal(thrmgr_strand_create(NULL, NULL, &strand), EINVAL);
    assert_int_equal(thrmgr_strand_create(stage.pool, NULL, NULL), EINVAL);
    assert_int_equal(try_post(NULL, tally_job(&tally)), EINVAL);
    assert_int_equal(try_post(stage.strand, job_of(NULL, NULL)), EINVAL);
    assert_int_equal(thrmgr_strand_submit(stage.strand, NULL, 0), EINVAL);
    assert_int_equal(thrmgr_strand_on_shutdown(stage.strand, NULL, NULL), EINVAL);
    capture_logs(THRMGR_LOG_ERROR);
    assert_int_equal(try_post(stage.strand, in_group(group, tally_job(&tally))), EINVAL);
    assert_true(captured("group"));
    assert_int_equal(thrmgr_strand_purge(NULL, NULL, NULL), 0);
    thrmgr_strand_shutdown(NULL);
    thrmgr_strand_retain(NULL);
    thrmgr_strand_release(NULL);
    thrmgr_group_release(group);
    stage_end(stage);
    assert_tally(&tally, 0, 0);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
