#include "model/scenarios/support.hpp"

namespace model {

Host::Host(std::function<void()> body) : body_(std::move(body)) {
    thread_ = start_thread(
        [](void *host) -> void * {
            static_cast<Host *>(host)->body_();
            return nullptr;
        },
        this);
}

Job::~Job() {
    EXPECT(started.value() + dropped.value() == accepted_.value());
    EXPECT(ended.value() == accepted_.value());
}

thrmgr_job_t Job::describe(jobgroup_t *group, thrmgr_lane_t lane) {
    input_ = true;
    return {run, this, drop, nullptr, group, lane, 0};
}

int Job::offer(threadpool_t *pool, jobgroup_t *group, thrmgr_lane_t lane, int timeout_ms) {
    const thrmgr_job_t job = describe(group, lane);
    const int result = thrmgr_submit(pool, &job, timeout_ms);
    if (result == 0) count_as_accepted();
    return result;
}

void Job::submit(threadpool_t *pool, jobgroup_t *group, thrmgr_lane_t lane) {
    if (const int error = offer(pool, group, lane)) fail("a submit is refused with %d", error);
}

void Job::dispatch(threadpool_t *pool, jobgroup_t *group) {
    input_ = true;
    EXPECT(thrmgr_group_dispatch(pool, group, this, 0) == 1);
    count_as_accepted();
}

void Job::expect_ended() const { EXPECT(output_); }

void Job::run(void *job) {
    Job &self = *static_cast<Job *>(job);
    EXPECT(self.input_);
    self.started.add();
    if (self.body_) self.body_();
    self.output_ = true;
    self.ended.add();
}

void Job::drop(void *job) {
    Job &self = *static_cast<Job *>(job);
    EXPECT(self.input_);
    self.dropped.add();
    self.output_ = true;
    self.ended.add();
}

void Held::occupy(threadpool_t *pool, jobgroup_t *group) {
    submit(pool, group);
    started.await();
}

threadpool_t *make_pool(int threads, int queue_max, int idle_seconds) {
    if (idle_seconds < 0) idle_seconds = choose(3) == 0 ? 0 : kIdleSeconds;
    threadpool_t *pool = thrmgr_new(threads, idle_seconds, queue_max, Job::run);
    EXPECT(pool != nullptr);
    return pool;
}

void maybe_warm_up(threadpool_t *pool, Job &first, Job &second) {
    for (Job *job : {&first, &second}) {
        if (choose(3) != 0) job->submit(pool);
        if (choose(3) == 0) settle();
    }
}

} // namespace model
