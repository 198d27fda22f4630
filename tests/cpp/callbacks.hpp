// Strands, watches, timers and regular jobs.
#pragma once

#include "common.hpp"

TEST(a_strand_runs_its_jobs_in_order_and_then_its_shutdown_handlers) {
    std::string trace;
    {
        const thrmgr::pool pool(3);
        const thrmgr::strand strand(pool);
        const auto append = [&](std::unique_ptr<char> letter) { trace += *letter; };
        strand.on_shutdown(append, std::make_unique<char>('.'));
        for (const char letter : {'a', 'b', 'c'})
            strand.post(append, std::make_unique<char>(letter));
        strand.shutdown();
        assert_int_equal(error_of([&] { strand.post([] {}); }), ESHUTDOWN);
        assert_int_equal(error_of([&] { strand.on_shutdown(append, std::make_unique<char>('!')); }),
                         ESHUTDOWN);
    }
    assert_string_equal(trace.c_str(), "abc.");
}

TEST(purging_a_strand_destroys_its_callables) {
    counter_t destroyed{};
    StuckPool stuck(8);
    const thrmgr::strand strand(stuck.pool);
    strand.post([token = counted_in(destroyed)] { EXPECT(false); });
    assert_int_equal(strand.purge(), 1);
    assert_int_equal(counter_get(&destroyed), 1);
}

TEST(a_timer_repeats_until_it_is_replaced) {
    const thrmgr::pool pool(1);
    const thrmgr::strand strand(pool);
    counter_t ticks{};
    counter_t destroyed{};
    thrmgr::timer timer(
        strand, thrmgr::forever, 0s,
        [&](const auto &token) { counter_add(&ticks, token != nullptr); }, counted_in(destroyed));
    timer.set(0s, 1ms);
    counter_wait(&ticks, 3);
    timer = thrmgr::timer(strand, 1ms, thrmgr::forever, counter_add, &destroyed, 10);
    counter_wait(&destroyed, 11);
    strand.shutdown();
    assert_false(timer.set(1ms));
}

TEST(a_callback_that_destroys_its_own_timer_keeps_its_captures_until_it_returns) {
    const thrmgr::pool pool(1);
    const thrmgr::strand strand(pool);
    counter_t destroyed{};
    gate_t gate{};
    std::unique_ptr<thrmgr::timer> timer;
    timer = std::make_unique<thrmgr::timer>(strand, 0s, 0s, [&, token = counted_in(destroyed)] {
        gate_pass(&gate);
        timer.reset();
        EXPECT_EQ(counter_get(token.get()), 0);
    });
    gate_open(&gate);
    counter_wait(&destroyed, 1);
}

TEST(a_watch_calls_back_once_it_is_set_and_its_descriptor_is_ready) {
    const thrmgr::pool pool(1);
    const thrmgr::strand strand(pool);
    counter_t received{};
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    thrmgr::watch watch(strand, ends[0], 0, [&](int fd, unsigned ready) {
        char byte = 0;
        EXPECT_EQ(ready, THRMGR_READ);
        EXPECT_EQ(read(fd, &byte, 1), 1);
        counter_add(&received, byte);
        return THRMGR_READ;
    });
    assert_int_equal(write(ends[1], "\1\2", 2), 2);
    watch.set(THRMGR_READ);
    counter_wait(&received, 3);
    watch.reset();
    assert_int_equal(error_of([&] {
                         return thrmgr::watch(strand, -1, THRMGR_READ,
                                              [](int, unsigned) { return 0U; });
                     }),
                     EINVAL);
    close(ends[0]);
    close(ends[1]);
}

struct Sweeper {
    void sweep(char mark) {
        trace += mark;
        counter_add(&rounds, 1);
    }
    std::string trace;
    counter_t rounds{};
};

TEST(a_regular_job_runs_a_member_function_between_its_hooks) {
    const thrmgr::pool pool(2);
    Sweeper sweeper;
    {
        const thrmgr::regular job(pool, "sweep", thrmgr::forever,
                                  {[&] { sweeper.trace += '['; }, [&] { sweeper.trace += ']'; }},
                                  &Sweeper::sweep, &sweeper, '*');
        counter_wait(&sweeper.rounds, 1);
        job.wake();
        counter_wait(&sweeper.rounds, 2);
    }
    assert_string_equal(sweeper.trace.c_str(), "[**]");
}

TEST(a_regular_job_that_stops_itself_or_is_refused_is_destroyed) {
    const thrmgr::pool pool(1);
    counter_t destroyed{};
    gate_t gate{};
    thrmgr::regular job;
    job = thrmgr::regular(pool, "", 1ms, [&, token = counted_in(destroyed)] {
        gate_pass(&gate);
        job.reset();
        EXPECT_EQ(counter_get(token.get()), 0);
    });
    gate_open(&gate);
    counter_wait(&destroyed, 1);
    pool.close();
    assert_int_equal(error_of([&] {
                         return thrmgr::regular(pool, "", 1ms, [token = counted_in(destroyed)] {});
                     }),
                     ESHUTDOWN);
    assert_int_equal(counter_get(&destroyed), 2);
}
