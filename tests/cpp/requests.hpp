#pragma once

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
