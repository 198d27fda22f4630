// Schedulers: each accepted request gets one `done`, after its work or in place of it.
#include <array>

#include "model/scenarios/support.hpp"

using namespace model;

namespace {

class Request {
public:
    explicit Request(std::function<void()> body = nullptr) : body_(std::move(body)) {}
    ~Request() { EXPECT(delivered.value() == accepted_); }
    Request(const Request &) = delete;
    Request &operator=(const Request &) = delete;

    [[nodiscard]] int offer(thrmgr_scheduler_t *scheduler) {
        const thrmgr_request_t request{work, done, this, nullptr, choose(2), 0};
        const int result = thrmgr_scheduler_request(scheduler, &request, THRMGR_FOREVER, &id);
        accepted_ = result == 0 ? 1 : 0;
        return result;
    }
    void submit(thrmgr_scheduler_t *scheduler) { EXPECT(offer(scheduler) == 0); }

    std::uint64_t id = 0;
    Tally started;
    Tally delivered;

private:
    static void work(void *request) {
        Request &self = *static_cast<Request *>(request);
        self.started.add();
        if (self.body_) self.body_();
        self.has_run_ = true;
    }

    static void done(void *request, int status) {
        Request &self = *static_cast<Request *>(request);
        EXPECT(status == (self.has_run_ ? 0 : ECANCELED));
        self.delivered.add();
    }

    std::function<void()> body_;
    int accepted_ = 0;
    bool has_run_ = false;
};

thrmgr_scheduler_t *make_scheduler(threadpool_t *pool) {
    thrmgr_scheduler_t *scheduler = nullptr;
    EXPECT(thrmgr_scheduler_create(pool, &scheduler) == 0);
    return scheduler;
}

void destroy(thrmgr_scheduler_t *scheduler, threadpool_t *pool) {
    EXPECT(thrmgr_scheduler_destroy(scheduler) == 0);
    thrmgr_destroy(pool);
}

} // namespace

SCENARIO(request_runs_unless_its_cancel_succeeds) {
    threadpool_t *pool = make_pool(one_or_two(), 2);
    thrmgr_scheduler_t *scheduler = make_scheduler(pool);
    bool reason = false;
    Request other;
    Request target([&] { EXPECT(thrmgr_cancelled() == 0 || reason); });
    other.submit(scheduler);
    target.submit(scheduler);
    int result = 0;
    {
        const Host canceller([&] {
            reason = true;
            result = thrmgr_scheduler_cancel(scheduler, target.id);
        });
        EXPECT(thrmgr_scheduler_run(scheduler) == 0);
        EXPECT(other.delivered.value() + target.delivered.value() == 2);
    }
    EXPECT(target.started.value() == (result == 0 ? 0 : 1));
    destroy(scheduler, pool);
}

SCENARIO(request_that_is_cancelled_frees_its_place_and_ends_a_drain) {
    threadpool_t *pool = make_pool(1, 1);
    thrmgr_scheduler_t *scheduler = make_scheduler(pool);
    Request request;
    Job job;
    const bool drains = maybe();
    EXPECT(thrmgr_exclusive_begin(pool, THRMGR_FOREVER) == 0); // so that it stays queued
    request.submit(scheduler);
    {
        const Host waiter(
            [&] { drains ? EXPECT(thrmgr_drain(pool, THRMGR_FOREVER) == 0) : job.submit(pool); });
        settle();
        EXPECT(thrmgr_scheduler_cancel(scheduler, request.id) == 0);
    }
    EXPECT(thrmgr_exclusive_end(pool) == 0);
    destroy(scheduler, pool);
}

SCENARIO(requests_are_delivered_by_a_destroy_that_races_their_work_and_a_close) {
    threadpool_t *pool = make_pool(one_or_two(), 2);
    thrmgr_scheduler_t *scheduler = make_scheduler(pool);
    bool reason = false;
    Request child;
    Request parent([&] {
        EXPECT(child.offer(scheduler) != EDEADLK);
        EXPECT(thrmgr_cancelled() == 0 || reason);
    });
    Request other;
    other.submit(scheduler);
    parent.submit(scheduler);
    if (maybe()) parent.started.await();
    reason = true;
    {
        const Host closer([&] { EXPECT(maybe() || thrmgr_close(pool, THRMGR_DISCARD) == 0); });
        EXPECT(thrmgr_scheduler_destroy(scheduler) == 0);
        EXPECT(parent.delivered.value() + other.delivered.value() == 2);
    }
    thrmgr_destroy(pool);
}

SCENARIO(request_that_waits_for_room_is_refused_by_a_destroy) {
    threadpool_t *pool = make_pool(1, 1);
    thrmgr_scheduler_t *scheduler = make_scheduler(pool);
    Held held;
    Request blocked;
    held.occupy(pool);
    {
        const Host producer([&] { EXPECT(blocked.offer(scheduler) == ESHUTDOWN); });
        settle();
        EXPECT(thrmgr_scheduler_destroy(scheduler) == 0);
    }
    held.let_go.add();
    thrmgr_destroy(pool);
}

SCENARIO(requests_are_delivered_after_their_own_work_releases_the_scheduler) {
    threadpool_t *pool = make_pool(2, 4);
    thrmgr_scheduler_t *scheduler = make_scheduler(pool);
    Tally go;
    Request other;
    Request releaser([&] {
        go.await();
        thrmgr_scheduler_release(scheduler);
    });
    other.submit(scheduler);
    releaser.submit(scheduler);
    if (maybe()) {
        const Host deliverer([&] { EXPECT(thrmgr_scheduler_run(scheduler) == 0); });
        settle();
        go.add();
    } else {
        go.add();
    }
    other.delivered.await();
    releaser.delivered.await();
    thrmgr_destroy(pool);
}

SCENARIO(requests_outlast_a_run_that_is_stopped) {
    threadpool_t *pool = make_pool(1, 2);
    thrmgr_scheduler_t *scheduler = make_scheduler(pool);
    Tally go;
    bool reason = false;
    Request quick;
    Request slow([&] { go.await(); });
    quick.submit(scheduler);
    quick.started.await();
    slow.submit(scheduler);
    {
        const Host stopper([&] {
            if (maybe()) quick.delivered.await();
            reason = true;
            thrmgr_scheduler_stop(scheduler);
        });
        EXPECT(thrmgr_scheduler_run(scheduler) == 0);
        EXPECT(reason);
    }
    go.add();
    EXPECT(thrmgr_scheduler_run(scheduler) == 0);
    EXPECT(slow.delivered.value() == 1);
    destroy(scheduler, pool);
}

SCENARIO(requests_of_a_job_run_on_its_worker_if_no_other_can) {
    threadpool_t *pool = make_pool(one_or_two(), one_or_two());
    thrmgr_scheduler_t *scheduler = make_scheduler(pool);
    std::array<Request, 2> requests;
    Job job([&] {
        for (Request &request : requests) request.submit(scheduler);
        EXPECT(thrmgr_scheduler_run(scheduler) == 0);
        for (const Request &request : requests) EXPECT(request.delivered.value() == 1);
    });
    job.submit(pool);
    EXPECT(thrmgr_drain(pool, THRMGR_FOREVER) == 0);
    destroy(scheduler, pool);
}

SCENARIO(requests_keep_the_descriptor_readable_while_their_completions_wait) {
    threadpool_t *pool = make_pool(2, 4);
    thrmgr_scheduler_t *scheduler = make_scheduler(pool);
    std::array<Request, 3> requests;
    for (Request &request : requests) request.submit(scheduler);
    EXPECT(thrmgr_scheduler_fd(scheduler) >= 0);
    for (std::size_t left = requests.size(); left != 0; left -= thrmgr_scheduler_poll(scheduler)) {
        readable.await();
        yield();
    }
    if (maybe()) {
        settle();
        EXPECT(readable.value() == 0);
    }
    destroy(scheduler, pool);
}

SCENARIO(request_that_comes_later_is_run_by_the_worker_that_delivers) {
    threadpool_t *pool = make_pool(2, 4, kIdleSeconds);
    thrmgr_scheduler_t *scheduler = make_scheduler(pool);
    Request late;
    Request early([&] { late.started.await(); });
    Job deliverer([&] { EXPECT(thrmgr_scheduler_run(scheduler) == 0); });
    early.submit(scheduler);
    early.started.await();
    deliverer.submit(pool);
    if (maybe()) settle();
    late.submit(scheduler);
    deliverer.ended.await();
    destroy(scheduler, pool);
}
