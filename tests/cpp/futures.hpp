#pragma once

#include "common.hpp"

TEST(a_future_carries_a_move_only_result_once_and_outlives_its_pool) {
    auto future = thrmgr::pool(1).submit(
        "named", [](int value) { return std::make_unique<int>(value); }, 5);
    assert_int_equal(*future.get(), 5);
    assert_false(future.valid());
    assert_int_equal(error_of([&] { future.get(); }), EINVAL);
}

TEST(a_future_carries_an_exception) {
    const thrmgr::pool pool(1);
    auto future =
        pool.submit([]() -> int { throw std::system_error(EDOM, std::generic_category()); });
    pool.drain();
    assert_int_equal(error_of([&] { future.get(); }), EDOM);
}

TEST(a_future_reports_a_job_that_is_cancelled_or_discarded) {
    counter_t destroyed{};
    StuckPool stuck(8);
    auto cancelled = stuck.pool.submit([token = counted_in(destroyed)] { return 1; });
    auto discarded = stuck.pool.submit([] {});
    assert_false(cancelled.wait(1ms));
    cancelled.cancel();
    assert_int_equal(counter_get(&destroyed), 1);
    assert_int_equal(error_of([&] { cancelled.get(); }), ECANCELED);
    assert_false(discarded.wait(0ms));
    stuck.pool.close(THRMGR_DISCARD);
    assert_int_equal(error_of([&] { discarded.get(); }), ECANCELED);
}

TEST(cancelling_a_future_asks_its_running_job_to_stop) {
    const thrmgr::pool pool(1);
    gate_t gate{};
    auto future = pool.submit([&] {
        gate_pass(&gate);
        return thrmgr::cancelled();
    });
    counter_wait(&gate.arrived, 1);
    future.cancel();
    gate_open(&gate);
    assert_true(future.get());
}

TEST(a_future_whose_job_exits_its_thread_reports_a_drop) {
    const thrmgr::pool pool(1);
    assert_int_equal(error_of([&] { pool.submit([] { pthread_exit(nullptr); }).get(); }),
                     ECANCELED);
}

inline int fibonacci(const thrmgr::pool &pool, int n) {
    if (n < 2) return n;
    auto left = pool.submit(fibonacci, std::cref(pool), n - 1);
    auto right = pool.submit(fibonacci, std::cref(pool), n - 2);
    return left.get() + right.get();
}

TEST(workers_wait_for_futures_without_deadlock_even_once_the_pool_is_closed) {
    for (const int threads : {1, 3}) {
        for (const int queue_max : {2, 1000}) {
            thrmgr::future<int> sum;
            {
                const thrmgr::pool pool(threads, queue_max);
                sum = pool.submit(fibonacci, std::cref(pool), 15);
                pool.close();
            }
            assert_int_equal(sum.get(), 610);
        }
    }
}

TEST(an_abandoned_future_still_runs_and_frees_its_result) {
    counter_t destroyed{};
    {
        StuckPool stuck(8);
        (void)stuck.pool.submit([&] { return counted_in(destroyed); });
    }
    assert_int_equal(counter_get(&destroyed), 1);
}

TEST(a_refused_submit_throws_and_destroys_its_callable) {
    counter_t destroyed{};
    StuckPool stuck(1);
    const thrmgr::group group;
    const auto submit_with = [&](const thrmgr::options &how) {
        return error_of([&] { return stuck.pool.submit(how, [token = counted_in(destroyed)] {}); });
    };
    assert_int_equal(submit_with(thrmgr::options().timeout(0s)), EAGAIN);
    assert_int_equal(submit_with(group), EINVAL);
    assert_int_equal(counter_get(&destroyed), 2);
}
