// Strands: events run in order and one at a time, and then the handlers, once.
#include <array>

#include "model/scenarios/support.hpp"

using namespace model;

namespace {

// All of its work writes plain memory, so any overlap is a race.
struct Strand {
    Strand(threadpool_t *pool, int queue_max) {
        thrmgr_strand_config_t config = THRMGR_STRAND_CONFIG_INIT;
        config.queue_max = queue_max;
        config.quantum = one_or_two();
        EXPECT(thrmgr_strand_create(pool, &config, &handle) == 0);
    }

    [[nodiscard]] int offer(Job &job) const {
        const thrmgr_job_t event = job.describe();
        const int result = thrmgr_strand_submit(handle, &event, THRMGR_FOREVER);
        if (result == 0) job.count_as_accepted();
        return result;
    }
    void submit(Job &job) const { EXPECT(offer(job) == 0); }

    void on_shutdown(Job &job) const {
        job.describe();
        EXPECT(thrmgr_strand_on_shutdown(handle, Job::run, &job) == 0);
        job.count_as_accepted();
    }

    thrmgr_strand_t *handle = nullptr;
    int calls = 0;
    std::function<void()> count = [this] { ++calls; };
};

// One producer's events.
struct Pair {
    explicit Pair(Strand &target) : strand(target) {}

    void submit() {
        strand.submit(first);
        strand.submit(second);
    }

    Strand &strand;
    Job first{strand.count};
    Job second{[this] {
        first.expect_ended();
        ++strand.calls;
    }};
};

} // namespace

SCENARIO(strand_keeps_the_order_of_each_blocked_producer) {
    threadpool_t *pool = make_pool(one_or_two(), 1);
    Strand strand(pool, one_or_two());
    Pair ours(strand);
    Pair theirs(strand);
    {
        const Host other([&] { theirs.submit(); });
        ours.submit();
    }
    EXPECT(thrmgr_drain(pool, THRMGR_FOREVER) == 0);
    EXPECT(strand.calls == 4);
    thrmgr_strand_release(strand.handle);
    thrmgr_destroy(pool);
}

SCENARIO(strand_that_is_full_is_run_by_the_workers_that_wait_for_it) {
    threadpool_t *pool = make_pool(one_or_two(), 4, kIdleSeconds);
    Strand strand(pool, 1);
    Pair ours(strand);
    Pair theirs(strand);
    Job outsiders(strand.count);
    Job producer([&] { ours.submit(); });
    Job rival([&] { theirs.submit(); });
    producer.submit(pool);
    rival.submit(pool);
    strand.submit(outsiders);
    for (const Job *job : {&ours.second, &theirs.second, &outsiders}) job->ended.await();
    thrmgr_destroy(pool);
    thrmgr_strand_release(strand.handle);
}

SCENARIO(strand_goes_on_while_the_job_that_helped_it_waits) {
    threadpool_t *pool = make_pool(2, 4, kIdleSeconds);
    Strand strand(pool, 1);
    Held held;
    Job first([&] {
        held.let_go.add();
        if (maybe()) settle();
    });
    Job second([&] { first.expect_ended(); });
    Job producer([&] {
        strand.submit(first);
        strand.submit(second);
        second.ended.await();
    });
    held.occupy(pool);
    producer.submit(pool);
    producer.ended.await();
    thrmgr_strand_release(strand.handle);
    thrmgr_destroy(pool);
}

SCENARIO(strand_passes_to_a_waiting_worker_when_its_own_turns_to_a_job) {
    threadpool_t *pool = make_pool(2, 4, kIdleSeconds);
    Strand strand(pool, 1);
    Held held;
    Pair events(strand);
    Job producer([&] { events.submit(); });
    Job blocker([&] { producer.ended.await(); });
    strand.submit(held);
    held.started.await();
    producer.submit(pool);
    blocker.submit(pool);
    if (maybe()) settle();
    held.let_go.add();
    events.second.ended.await();
    thrmgr_strand_release(strand.handle);
    thrmgr_destroy(pool);
}

SCENARIO(strand_passes_from_one_waiting_worker_to_the_next) {
    threadpool_t *pool = make_pool(2, 4, kIdleSeconds);
    Strand strand(pool, 1);
    Tally go;
    Job first([&] {
        go.add();
        if (maybe()) settle();
    });
    Job second(strand.count);
    Job third(strand.count);
    Job rival([&] {
        go.await();
        strand.submit(third);
    });
    Job producer([&] {
        strand.submit(first);
        strand.submit(second);
        rival.ended.await();
    });
    rival.submit(pool);
    rival.started.await();
    producer.submit(pool);
    third.ended.await();
    thrmgr_destroy(pool);
    thrmgr_strand_release(strand.handle);
}

SCENARIO(strand_takes_events_from_workers_that_are_in_line_behind_other_threads) {
    threadpool_t *pool = make_pool(2, 4, kIdleSeconds);
    Strand strand(pool, 1);
    Held held;
    std::array<Job, 5> events;
    Job producer([&] { strand.submit(events[1]); });
    Job blocker([&] { producer.ended.await(); });
    strand.submit(held);
    held.started.await();
    strand.submit(events[0]);
    {
        const Host ahead([&] { strand.submit(events[2]); });
        settle();
        const Host between([&] { strand.submit(events[3]); });
        settle();
        producer.submit(pool);
        blocker.submit(pool);
        if (maybe()) settle();
        held.let_go.add();
        strand.submit(events[4]);
    }
    for (const Job &event : events) event.ended.await();
    thrmgr_destroy(pool);
    thrmgr_strand_release(strand.handle);
}

SCENARIO(strand_shutdown_releases_its_blocked_producers) {
    threadpool_t *pool = make_pool(1, 1);
    Strand strand(pool, 1);
    Held held;
    Job queued;
    Job refused;
    held.occupy(pool);
    strand.submit(queued);
    {
        const Host producer([&] { EXPECT(strand.offer(refused) == ESHUTDOWN); });
        if (maybe()) settle();
        thrmgr_strand_shutdown(strand.handle);
    }
    held.let_go.add();
    queued.started.await();
    thrmgr_strand_release(strand.handle);
    thrmgr_destroy(pool);
}

SCENARIO(strand_handlers_follow_every_event_and_drop_when_a_purge_races_the_end) {
    threadpool_t *pool = make_pool(one_or_two(), 1);
    Strand strand(pool, 2);
    std::array<Job, 2> events{Job(strand.count), Job(strand.count)};
    Job inner([&] {
        for (const Job &event : events) event.expect_ended();
    });
    Job outer([&] { inner.expect_ended(); });
    strand.on_shutdown(outer);
    strand.on_shutdown(inner);
    for (Job &event : events) strand.submit(event);
    {
        const Host purger(
            [&] { thrmgr_strand_purge(strand.handle, nullptr, maybe() ? &events[1] : nullptr); });
        if (maybe()) {
            thrmgr_strand_shutdown(strand.handle);
        } else {
            EXPECT(thrmgr_close(pool, maybe() ? THRMGR_FINISH : THRMGR_DISCARD) == 0);
        }
        maybe() ? outer.ended.await() : EXPECT(thrmgr_drain(pool, THRMGR_FOREVER) == 0);
        EXPECT(outer.ended.value() == 1);
    }
    thrmgr_strand_release(strand.handle);
    thrmgr_destroy(pool);
}

SCENARIO(strand_runs_its_handler_once_when_the_last_release_races_a_destroy) {
    threadpool_t *pool = make_pool(one_or_two(), 1);
    Strand strand(pool, 2);
    Job event([&] { thrmgr_strand_release(strand.handle); });
    Job handler([&] { event.expect_ended(); });
    strand.on_shutdown(handler);
    thrmgr_strand_retain(strand.handle);
    strand.submit(event);
    const Host owner([&] { thrmgr_strand_release(strand.handle); });
    if (maybe()) handler.ended.await();
    thrmgr_destroy(pool);
    handler.expect_ended();
}

SCENARIO(strand_runs_its_handler_though_no_worker_can_start) {
    conditions.starts_may_fail = true;
    threadpool_t *pool = make_pool(1, 1, 0);
    Strand strand(pool, 1);
    Job event(strand.count);
    Job handler(strand.count);
    strand.on_shutdown(handler);
    EXPECT(strand.offer(event) != EDEADLK);
    thrmgr_strand_release(strand.handle);
    handler.ended.await();
    thrmgr_destroy(pool);
}

SCENARIO(strand_events_do_not_overlap_exclusive_mode) {
    threadpool_t *pool = make_pool(one_or_two(), 4, kIdleSeconds);
    Strand strand(pool, 1);
    Pair events(strand);
    Job outsiders(strand.count);
    Job producer([&] { events.submit(); });
    producer.submit(pool);
    {
        const Host other([&] { strand.submit(outsiders); });
        if (maybe()) producer.started.await();
        EXPECT(thrmgr_exclusive_begin(pool, THRMGR_FOREVER) == 0);
        ++strand.calls;
        if (maybe()) settle();
        ++strand.calls;
        EXPECT(thrmgr_exclusive_end(pool) == 0);
    }
    events.second.ended.await();
    outsiders.ended.await();
    thrmgr_strand_release(strand.handle);
    thrmgr_destroy(pool);
}

SCENARIO(strands_that_wait_for_room_in_each_other_fail_exactly_one_submit) {
    rely_on_timers(kSeconds);
    threadpool_t *pool = make_pool(2, 1, kIdleSeconds);
    std::array<Strand, 2> strands{Strand(pool, 1), Strand(pool, 1)};
    std::array<Job, 2> fillers;
    std::array<Job, 2> crossing;
    Tally full;
    Tally failed;
    const auto cross = [&](int own) {
        strands[own].submit(fillers[own]);
        full.add();
        full.await(2);
        failed.add(strands[1 - own].offer(crossing[own]) == EDEADLK ? 1 : 0);
    };
    Job first([&] { cross(0); });
    Job second([&] { cross(1); });
    strands[0].submit(first);
    strands[1].submit(second);
    EXPECT(thrmgr_drain(pool, THRMGR_FOREVER) == 0);
    EXPECT(failed.value() == 1);
    for (const Strand &strand : strands) thrmgr_strand_release(strand.handle);
    thrmgr_destroy(pool);
}
