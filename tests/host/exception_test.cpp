// An exception that escapes a C callback ends the process, wherever the callback runs.
#include <sys/wait.h>

#include <exception>

#include "support/support.h"

namespace {

constexpr int kTerminated = 42;

// The process ends while the exception is in flight. This pointer shows Valgrind that it is not
// lost.
const void *volatile in_flight;

struct Failure : std::exception {
    Failure() { in_flight = this; }
};

void throw_exception(void *) { throw Failure(); }

// Had the exception reached the caller, the library's bookkeeping would have been skipped.
void nest_a_thrower(void *pool) {
    jobgroup_t *group = thrmgr_group_new();
    try {
        submit(static_cast<threadpool_t *>(pool),
               in_group(group, job_of(throw_exception, nullptr)));
        thrmgr_group_wait(group, THRMGR_FOREVER);
    } catch (const std::exception &) {
        _exit(EXIT_FAILURE);
    }
}

void run_in_pool(int queue_max, thrmgr_fn run) {
    threadpool_t *pool = pool_new(1, queue_max);
    submit(pool, job_of(run, pool));
    thrmgr_destroy(pool);
}

void assert_terminates(thrmgr_fn body) {
    const std::terminate_handler usual = std::set_terminate([] { _exit(kTerminated); });
    const int status = run_in_child(body, nullptr);
    std::set_terminate(usual);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), kTerminated);
}

} // namespace

TEST(an_exception_from_a_job_terminates) {
    assert_terminates([](void *) { run_in_pool(4, throw_exception); });
}

TEST(an_exception_from_a_job_inside_a_wait_terminates) {
    assert_terminates([](void *) { run_in_pool(4, nest_a_thrower); });
}

TEST(an_exception_from_a_job_inside_a_submit_terminates) {
    assert_terminates([](void *) { run_in_pool(1, nest_a_thrower); });
}

TEST(an_exception_from_a_completion_terminates) {
    assert_terminates([](void *) {
        thrmgr_scheduler_t *scheduler = nullptr;
        EXPECT_EQ(thrmgr_scheduler_create(pool_new(1, 4), &scheduler), 0);
        thrmgr_request_t request{};
        request.work = do_nothing;
        request.done = [](void *arg, int) { throw_exception(arg); };
        EXPECT_EQ(thrmgr_scheduler_request(scheduler, &request, THRMGR_FOREVER, nullptr), 0);
        try {
            thrmgr_scheduler_run(scheduler);
        } catch (const std::exception &) {
            _exit(EXIT_FAILURE);
        }
    });
}

int main(int argc, char **argv) { return suite_main(argc, argv); }
