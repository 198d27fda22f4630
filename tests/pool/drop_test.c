/* Drop callbacks, under both ways of cancelling. */
#include "support/support.h"

/* A pool whose one worker is held, with room for a grouped job to be cancelled. */
typedef struct scene {
    bool by_discard;
    threadpool_t *pool;
    jobgroup_t *group;
    actor_t stuck;
    gate_t gate;
    tally_t tally;
    pid_t dropper;
} scene_t;

static void cancel(void *arg) {
    scene_t *scene = arg;
    if (scene->by_discard) {
        EXPECT_EQ(thrmgr_close(scene->pool, THRMGR_DISCARD), 0);
    } else {
        thrmgr_group_terminate(scene->group);
    }
}

static void never_run(void *arg) { EXPECT(arg == NULL); }

/* Queues three jobs of the group; the one in the middle has the callback. */
static void scene_start(scene_t *scene, bool by_discard, thrmgr_fn drop) {
    *scene =
        (scene_t){.by_discard = by_discard, .pool = pool_new(1, 8), .group = thrmgr_group_new()};
    const thrmgr_job_t job = {.run = never_run, .arg = scene, .drop = drop, .group = scene->group};
    actor_start_job(&scene->stuck, scene->pool, NULL);
    submit(scene->pool, in_group(scene->group, tally_job(&scene->tally)));
    submit(scene->pool, job);
    submit(scene->pool, in_group(scene->group, tally_job(&scene->tally)));
}

static void scene_end(scene_t *scene) {
    actor_finish(&scene->stuck);
    thrmgr_destroy(scene->pool);
    thrmgr_group_release(scene->group);
    assert_tally(&scene->tally, 0, 2);
}

static void note_dropper(void *scene) { ((scene_t *)scene)->dropper = current_tid(); }

/* Cancels both ways, from outside and from the pool's job. The callback ends in note_dropper. */
static void expect_drop_returns(thrmgr_fn drop) {
    for (int way = 0; way < 4; way++) {
        scene_t scene;
        scene_start(&scene, way % 2, drop);
        if (way < 2) cancel(&scene);
        if (way >= 2) actor_do(&scene.stuck, call_function(cancel, &scene));
        assert_int_equal(scene.dropper, way < 2 ? current_tid() : scene.stuck.tid);
        assert_tally(&scene.tally, 0, 2);
        scene_end(&scene);
    }
}

TEST(drop_runs_on_the_thread_that_cancels) { expect_drop_returns(note_dropper); }

static void call_the_library(void *arg) {
    scene_t *scene = arg;
    threadpool_t *other = pool_new(1, 1);
    const int refusal = scene->by_discard ? ESHUTDOWN : ECANCELED;
    EXPECT_EQ(try_submit(scene->pool, in_group(scene->group, tally_job(&scene->tally))), refusal);
    EXPECT_EQ(try_submit(scene->pool, job_of(do_nothing, NULL)), scene->by_discard ? ESHUTDOWN : 0);
    EXPECT_EQ(stats_of(scene->pool).threads_live, 1);
    EXPECT_EQ(pool_count(), 2);
    submit(other, job_of(do_nothing, NULL));
    thrmgr_destroy(other);
    thrmgr_group_terminate(scene->group);
    EXPECT(thrmgr_group_need_terminate(scene->group));
    EXPECT_EQ(thrmgr_close(scene->pool, THRMGR_DISCARD), 0);
    note_dropper(scene);
}

TEST(drop_may_submit_cancel_again_and_use_other_pools) { expect_drop_returns(call_the_library); }

static void wait_for_own_group(void *scene) {
    EXPECT_EQ(thrmgr_group_wait(((scene_t *)scene)->group, THRMGR_FOREVER), EDEADLK);
    note_dropper(scene);
}

TEST(drop_cannot_wait_for_its_own_group) { expect_drop_returns(wait_for_own_group); }

static void release_group(void *arg) {
    scene_t *scene = arg;
    thrmgr_group_release(scene->group);
    scene->group = NULL;
    note_dropper(scene);
}

TEST(drop_may_release_its_group) { expect_drop_returns(release_group); }

static void free_worker_and_drain(void *arg) {
    scene_t *scene = arg;
    actor_finish(&scene->stuck);
    const int answer = thrmgr_drain(scene->pool, THRMGR_FOREVER);
    EXPECT(answer == 0 || answer == EDEADLK);
}

static void free_worker_and_destroy(void *arg) {
    scene_t *scene = arg;
    actor_finish(&scene->stuck);
    thrmgr_destroy(scene->pool);
    scene->pool = NULL;
}

TEST(drop_may_drain_or_destroy_its_pool) {
    for (int way = 0; way < 4; way++) {
        scene_t scene;
        scene_start(&scene, way % 2, way < 2 ? free_worker_and_drain : free_worker_and_destroy);
        cancel(&scene);
        if (scene.pool != NULL) thrmgr_destroy(scene.pool);
        thrmgr_group_release(scene.group);
        assert_tally(&scene.tally, 0, 2);
        WAIT_UNTIL(pool_count() == 0 && !thread_exists(scene.stuck.tid));
    }
}

static void stop_at_gate(void *scene) { gate_pass(&((scene_t *)scene)->gate); }

/* The waiter frees what the callback uses as soon as its wait ends. */
TEST(group_wait_drain_and_destroy_each_wait_for_a_drop_under_way) {
    for (int way = 0; way < 6; way++) {
        scene_t scene;
        actor_t canceller = {0};
        actor_t waiter = {0};
        scene_start(&scene, way % 2, stop_at_gate);
        const call_t waits[] = {call_destroy(scene.pool), call_drain(scene.pool, THRMGR_FOREVER),
                                call_group_wait(scene.group, THRMGR_FOREVER)};
        actor_start_thread(&canceller);
        actor_start_thread(&waiter);
        actor_begin(&canceller, call_function(cancel, &scene));
        counter_wait(&scene.gate.arrived, 1);
        actor_finish(&scene.stuck);
        WAIT_UNTIL(stats_of(scene.pool).completed == 1);
        actor_block_in(&waiter, waits[way / 2]);
        gate_open(&scene.gate);
        assert_int_equal(actor_finish(&waiter), 0);
        assert_tally(&scene.tally, 0, 2);
        actor_finish(&canceller);
        if (way >= 2) thrmgr_destroy(scene.pool);
        thrmgr_group_release(scene.group);
    }
}

TEST(a_terminate_that_races_a_discard_and_the_worker_gives_each_job_one_call) {
    for (int round = 0; round < 60; round++) {
        scene_t scene = {.pool = pool_new(2, 512), .group = thrmgr_group_new()};
        tally_t tallies[200] = {0};
        actor_t terminator = {0};
        hold_workers(scene.pool, &scene.gate, 2);
        for (int i = 0; i < COUNT_OF(tallies); i++) {
            submit(scene.pool, in_group(i % 4 ? scene.group : NULL, tally_job(&tallies[i])));
        }
        actor_start_thread(&terminator);
        actor_begin(&terminator, call_function(cancel, &scene));
        gate_open(&scene.gate);
        if (round % 2) assert_int_equal(thrmgr_close(scene.pool, THRMGR_DISCARD), 0);
        thrmgr_destroy(scene.pool);
        actor_finish(&terminator);
        thrmgr_group_release(scene.group);
        for (int i = 0; i < COUNT_OF(tallies); i++) {
            assert_int_equal(counter_get(&tallies[i].ran) + counter_get(&tallies[i].dropped), 1);
        }
    }
}

TEST(terminate_after_a_discard_leaves_a_classic_job_alone) {
    threadpool_t *pool = thrmgr_new(1, 30, 8, counter_job);
    jobgroup_t *group = thrmgr_group_new();
    gate_t gate = {0};
    counter_t classic = {0};
    tally_t tally = {0};
    hold_workers(pool, &gate, 1);
    assert_true(thrmgr_dispatch(pool, &classic));
    submit_times(pool, in_group(group, tally_job(&tally)), 2);
    assert_int_equal(thrmgr_close(pool, THRMGR_DISCARD), 0);
    thrmgr_group_terminate(group);
    gate_open(&gate);
    thrmgr_destroy(pool);
    thrmgr_group_release(group);
    assert_tally(&tally, 0, 2);
    assert_int_equal(counter_get(&classic), 1);
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
