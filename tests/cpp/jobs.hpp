// Posting callables, durations, groups and the pool's own members.
#pragma once

#include "common.hpp"

TEST(callables_of_every_size_and_kind_run_once) {
    static counter_t ran;
    struct alignas(256) Aligned {
        void operator()() const {
            counter_add(&ran, reinterpret_cast<uintptr_t>(this) % 256 == 0 ? 10000 : 0);
        }
    };
    {
        const thrmgr::pool pool(2);
        pool.post([] { counter_add(&ran, 1); });
        pool.post([amount = short{10}]() mutable { counter_add(&ran, amount++); });
        pool.post([owned = std::make_unique<int>(100)] { counter_add(&ran, *owned); });
        pool.post(counter_add, &ran, 1000);
        pool.post(Aligned());
    }
    assert_int_equal(counter_get(&ran), 11111);
}

struct Relay {
    void operator()() const {
        if (left == 0) return counter_job(finished);
        pool->post(Relay{pool, finished, left - 1});
    }
    const thrmgr::pool *pool;
    counter_t *finished;
    int left;
};

TEST(a_callable_can_always_post_its_successor_to_a_full_pool) {
    counter_t finished{};
    {
        const thrmgr::pool pool(2, 4);
        for (int i = 0; i < 20; i++) pool.post(Relay{&pool, &finished, 300});
    }
    assert_int_equal(counter_get(&finished), 20);
}

struct Account {
    void deposit(std::unique_ptr<int> amount, int &receipt) {
        receipt = balance += *amount;
        char *text = nullptr;
        EXPECT_EQ(thrmgr_format_stats(THRMGR_FORMAT_CLAMD, &text), 0);
        report = text;
        free(text);
    }
    int balance = 1;
    std::string report;
};

TEST(a_member_function_gets_its_object_its_arguments_and_a_copy_of_its_name) {
    Account account;
    int receipt = 0;
    {
        StuckPool stuck(8);
        std::string name = "a deposit with a long name";
        stuck.pool.post(name.c_str(), &Account::deposit, &account, std::make_unique<int>(41),
                        std::ref(receipt));
        name.assign(name.size(), 'x');
    }
    assert_int_equal(receipt, 42);
    assert_non_null(strstr(account.report.c_str(), "\ta_deposit_with_a_long_name "));
}

TEST(a_refused_or_dropped_callable_is_destroyed_and_not_called) {
    counter_t destroyed{};
    const auto job = [&] { return [token = counted_in(destroyed)] { EXPECT(false); }; };
    StuckPool stuck(2);
    stuck.pool.post(job());
    assert_true(stuck.pool.try_post(thrmgr::options().timeout(0s), job()) ==
                std::errc::resource_unavailable_try_again);
    assert_int_equal(error_of([&] { stuck.pool.post(thrmgr::options().timeout(1ms), job()); }),
                     ETIMEDOUT);
    assert_int_equal(counter_get(&destroyed), 2);
    stuck.pool.close(THRMGR_DISCARD);
    assert_int_equal(counter_get(&destroyed), 3);
    assert_int_equal(error_of([&] { stuck.pool.post([] {}); }), ESHUTDOWN);
}

TEST(options_choose_the_lane_and_the_group) {
    StuckPool stuck(8);
    const thrmgr::group group;
    stuck.pool.post(thrmgr::options("bulk").bulk().in(group), [] { EXPECT(false); });
    stuck.pool.post(group, [] { EXPECT(false); });
    assert_int_equal(stuck.pool.stats().queued_bulk, 1);
    assert_false(group.wait(1ms));
    assert_false(stuck.pool.drain(0ms));
    group.terminate();
    assert_true(group.wait(0ms));
    assert_int_equal(stuck.pool.stats().dropped, 2);
}

TEST(a_group_waits_at_the_end_of_its_scope_unless_it_is_detached) {
    const thrmgr::pool pool(1);
    counter_t ran{};
    pool.submit([&] {
            thrmgr::group detached;
            pool.post(detached, counter_add, &ran, 10);
            detached.detach();
            {
                const thrmgr::group joined;
                pool.post(joined, counter_add, &ran, 1);
            }
            EXPECT_EQ(counter_get(&ran), 1);
        })
        .get();
    assert_true(pool.drain());
    assert_int_equal(counter_get(&ran), 11);
}

TEST(durations_round_up_and_never_wrap) {
    static_assert(thrmgr::millis(2s).count() == 2000);
    static_assert(thrmgr::millis(3'000'000ns).count() == 3);
    static_assert(thrmgr::millis(1ns).count() == 1);
    static_assert(thrmgr::millis(1.5ms).count() == 2);
    static_assert(thrmgr::millis(-1ms).count() == 0);
    static_assert(thrmgr::millis(std::chrono::hours::min()).count() == 0);
    static_assert(thrmgr::millis(std::chrono::nanoseconds::max()).count() == THRMGR_FOREVER);
    assert_int_equal(thrmgr::millis(2147483647ms).count(), 2147483647);
    assert_int_equal(error_of([] { return thrmgr::millis(2147483648ms); }), EINVAL);
}

TEST(a_pool_is_destroyed_once_however_it_is_moved) {
    const int before = pool_count();
    thrmgr::pool first(1);
    thrmgr::pool second(2);
    first = std::move(second);
    assert_int_equal(pool_count(), before + 1);
    thrmgr::pool third(std::move(first));
    assert_int_equal(third.stats().max_threads, 2);
    third.resize(0, 3);
    assert_int_equal(third.stats().max_threads, 3);
    third.reset();
    assert_int_equal(pool_count(), before);
    assert_int_equal(error_of([&] { third.post([] {}); }), EINVAL);
    assert_int_equal(error_of([] { return thrmgr::pool(-1); }), EINVAL);
}

inline void count_down(const thrmgr::pool &pool, int &left) {
    if (--left != 0) pool.post(count_down, std::cref(pool), std::ref(left));
}

TEST(jobs_may_post_while_their_pool_is_destroyed) {
    int left = 10000;
    {
        const thrmgr::pool pool(2);
        count_down(pool, left);
    }
    assert_int_equal(left, 0);
}

TEST(the_shared_pool_outlives_its_owners_which_do_not_wait_for_it) {
    gate_t gate{};
    auto held = thrmgr::pool::shared().submit(gate_pass, &gate);
    gate_open(&gate);
    held.get();
    assert_ptr_equal(thrmgr::pool::shared().native_handle(), thrmgr_default());
    assert_int_equal(thrmgr::pool::shared().submit([] { return 7; }).get(), 7);
}

TEST(exclusive_mode_lasts_for_its_scope) {
    const thrmgr::pool pool(2);
    thrmgr::future<void> later;
    {
        const thrmgr::exclusive alone(pool);
        later = pool.submit([] {});
        assert_int_equal(error_of([&] { later.wait(); }), EDEADLK);
        assert_int_equal(error_of([&] { const thrmgr::exclusive again(pool, 0s); }), EBUSY);
    }
    assert_true(later.wait());
}
