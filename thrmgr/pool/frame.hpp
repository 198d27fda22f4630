// What the library knows of the calling thread: whether it is a worker, and the jobs on its stack.
#pragma once

#include "pool/activity.hpp"
#include "pool/job.hpp"

namespace thrmgr {

class Exclusive;
class Frame;
struct Worker;

// Its address is the thread's identity.
struct Caller {
    Worker *worker;
    const Pool *employer;  // the worker's pool
    Frame *frame;          // the innermost
    Exclusive *exclusives; // those that it has requested or holds

    static Caller &self() { return sys::per_thread<Caller>(); }

    // Null unless the thread is a worker of that pool.
    [[nodiscard]] Worker *worker_of(const Pool &pool) const {
        return employer == &pool ? worker : nullptr;
    }
    [[nodiscard]] bool works_for(const Pool &pool) const { return employer == &pool; }

    // How many of the pool's jobs and events are running on this stack.
    [[nodiscard]] int runs_work_of(const Pool &pool) const;
    // How many places in its bound they hold.
    [[nodiscard]] int places_in(const Pool &pool) const;

    // Whether the pool, and how many of the group's jobs, cannot come to an end before the thread's
    // current call does.
    [[nodiscard]] bool is_inside(const Pool &pool) const;
    [[nodiscard]] std::uint64_t jobs_of(const Group &group) const;

    // Has the innermost job been asked to stop?
    [[nodiscard]] bool is_cancelled() const;
};

// A call of user code on behalf of a pool: a job, a drop or an event.
class Frame {
public:
    // `activity` is the calling worker's, or null on any other thread.
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the label is filled only if used
    Frame(Pool &owner, Group *job_group, const char *name, Activity *activity, Nanos now)
        : pool(owner), group(job_group), outer(Caller::self().frame), activity_(activity) {
        Caller::self().frame = this;
        if (activity_ != nullptr) saved_ = activity_->begin(label_, name, now, outer != nullptr);
    }

    // For a job's caller that may or may not be a worker.
    Frame(Pool &owner, Group *job_group, const char *name);

    ~Frame() {
        if (activity_ != nullptr) activity_->end(saved_);
        if (began_exclusive) [[unlikely]]
            end_exclusives();
        Caller::self().frame = outer;
        if (group_to_end != nullptr) *group_to_end = group;
    }

    Frame(const Frame &) = delete;
    Frame &operator=(const Frame &) = delete;

    // For a worker's outermost frame, which may pass to its next job unless this one has left
    // something that only the end of the frame undoes.
    [[nodiscard]] bool must_end() const { return began_exclusive || activity_->names_engine(); }
    void reuse(const char *name, Nanos now) { activity_->start_job(label_, name, now); }

    void set_task(const char *file, const char *command) {
        if (activity_ != nullptr) activity_->set_task(label_, file, command);
    }
    void set_engine(const cl_engine *engine) {
        if (activity_ != nullptr) activity_->set_engine(label_, engine);
    }

    Pool &pool;
    Group *group; // null once a classic job has reported, since the group may then be gone
    Frame *const outer;
    Group **group_to_end = nullptr;     // receives `group` at the end, even through pthread_exit
    const Atomic<bool> *stop = nullptr; // one more way for the job to be cancelled
    std::span<const Job> dropping;      // if this is a drop: its job, and those that follow it
    bool began_exclusive = false;
    bool holds_place = false; // it is a job within the pool's bound

private:
    void end_exclusives();

    Activity *const activity_;
    Activity::Saved saved_;
    Label label_;
};

} // namespace thrmgr
