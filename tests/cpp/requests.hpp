#pragma once

#include <fcntl.h>

#include <thread>

#include "common.hpp"

TEST(done_gets_the_value_the_exception_or_the_drop_by_priority) {
    StuckPool stuck(8);
    const thrmgr::scheduler scheduler(stuck.pool);
    std::vector<int> seen;
    scheduler.request(
        [] { return std::make_unique<int>(-1); },
        [&](thrmgr::result<std::unique_ptr<int>> result) { seen.push_back(*result.get()); });
    const auto note_error = [&](thrmgr::result<void> result) {
        EXPECT(!result.has_value());
        seen.push_back(error_of([&] { result.get(); }));
        EXPECT_EQ(result.was_dropped(), seen.back() == ECANCELED);
    };
    const auto throws = [] { throw std::system_error(EDOM, std::generic_category()); };
    const auto ended = scheduler.request(thrmgr::options("throws").priority(2), throws, note_error);
    const auto queued = scheduler.request(thrmgr::options().priority(1), throws, note_error);
    assert_true(scheduler.cancel(queued) == thrmgr::scheduler::stage::queued);
    gate_open(&stuck.gate);
    stuck.pool.drain();
    assert_true(scheduler.cancel(ended) == thrmgr::scheduler::stage::ended);
    assert_int_equal(scheduler.fd(), thrmgr_scheduler_fd(scheduler.native_handle()));
    scheduler.stop();
    scheduler.run();
    assert_int_equal(scheduler.poll(), 3);
    assert_true(seen == (std::vector<int>{EDOM, ECANCELED, -1}));
}

TEST(a_schedulers_destructor_delivers_and_a_refused_request_is_destroyed) {
    counter_t destroyed{};
    int drops = 0;
    StuckPool stuck(2);
    {
        const thrmgr::scheduler scheduler(stuck.pool);
        const auto try_request = [&] {
            scheduler.request(
                thrmgr::options().timeout(0s), [token = counted_in(destroyed)] {},
                [&](const auto &result) { drops += result.was_dropped(); });
        };
        assert_int_equal(error_of(try_request), 0);
        assert_int_equal(error_of(try_request), EAGAIN);
    }
    assert_int_equal(drops, 1);
    assert_int_equal(counter_get(&destroyed), 2);
}

// The token lives as long as the request's callables, so its count shows that they are freed.
inline auto done_that_counts(counter_t &dones, counter_t &destroyed) {
    return [&dones, token = counted_in(destroyed)](const auto &) { counter_add(&dones, 1); };
}

TEST(a_scheduler_destroyed_in_its_own_work_delivers_and_is_freed) {
    counter_t dones{};
    counter_t destroyed{};
    StuckPool stuck(8);
    auto scheduler = std::make_unique<thrmgr::scheduler>(stuck.pool);
    const int fd = scheduler->fd();
    scheduler->request(
        [&, token = counted_in(destroyed)] {
            scheduler.reset();
            EXPECT_EQ(counter_get(token.get()), 0);
        },
        done_that_counts(dones, destroyed));
    scheduler->request([] { EXPECT(false); }, done_that_counts(dones, destroyed));
    gate_open(&stuck.gate);
    stuck.pool.drain();
    assert_int_equal(counter_get(&dones), 2);
    assert_int_equal(counter_get(&destroyed), 3);
    assert_int_equal(fcntl(fd, F_GETFD), -1);
}

TEST(a_scheduler_replaced_while_another_thread_delivers_is_freed_by_that_thread) {
    counter_t dones{};
    counter_t destroyed{};
    gate_t in_done{};
    const thrmgr::pool pool(1);
    thrmgr::scheduler scheduler(pool);
    const int fd = scheduler.fd();
    scheduler.request([] {}, [&](const auto &) { gate_pass(&in_done); });
    pool.drain();
    std::thread deliverer([&] { scheduler.poll(); });
    counter_wait(&in_done.arrived, 1);
    scheduler.request([] {}, done_that_counts(dones, destroyed));
    pool.drain();
    scheduler = thrmgr::scheduler();
    gate_open(&in_done);
    deliverer.join();
    assert_int_equal(counter_get(&dones), 1);
    assert_int_equal(counter_get(&destroyed), 1);
    assert_int_equal(fcntl(fd, F_GETFD), -1);
}

TEST(a_scheduler_and_its_pool_may_be_destroyed_by_a_job_that_its_work_waits_for) {
    struct Service {
        thrmgr::pool pool{1};
        thrmgr::scheduler scheduler{pool};
    };
    counter_t dones{};
    counter_t destroyed{};
    gate_t gate{};
    auto service = std::make_unique<Service>();
    service->scheduler.request(
        [&] {
            gate_pass(&gate);
            service->pool.submit([&] { service.reset(); }).get();
        },
        done_that_counts(dones, destroyed));
    gate_open(&gate);
    counter_wait(&destroyed, 1);
    assert_int_equal(counter_get(&dones), 1);
}
