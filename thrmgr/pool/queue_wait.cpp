#include "pool/queue_wait.hpp"

#include "queue/pop.hpp"

namespace thrmgr {

namespace {

class QueueWait final : public Wait {
public:
    QueueWait(Engine &engine, JobQueue &queue, const QueueGoal &goal)
        : Wait(Rank::ordinary, goal.interruption),
          engine_(engine),
          queues_(engine.queues),
          queue_(queue),
          node_(goal.node) {
        waiter_.subject = &queue;
        waiter_.can_help = goal.may_help && engine.caller_may_help();
        const Guard guard(queues_.head_lock);
        queues_.queue_waiters.push_back(waiter_);
    }

    ~QueueWait() {
        const Guard guard(queues_.head_lock);
        queues_.queue_waiters.remove(waiter_);
    }

    QueueWait(const QueueWait &) = delete;
    QueueWait &operator=(const QueueWait &) = delete;

private:
    [[nodiscard]] bool is_over() const REQUIRES(queues_.head_lock) {
        if (is_interrupted()) return true;
        return node_ != nullptr ? node_->retired && !node_->running : queue_.is_idle();
    }

    int poll(Nanos &poll_again) override {
        engine_.workers.retry_start(poll_again);
        const Guard guard(queues_.head_lock);
        if (is_over()) return 0;
        if (!queues_.dispatcher.may_start(queue_)) return kPending;
        if (queues_.exclusive_owner() == &thread_) return EDEADLK;
        return waiter_.can_help && engine_.caller_may_help() ? kMayHelp : kPending;
    }

    bool can_end(Liveness &liveness) override {
        {
            const Guard guard(queues_.head_lock);
            if (is_over()) return true;
        }
        return can_advance(engine_, queue_,
                           {waiter_.can_help, node_ == nullptr && can_be_interrupted()}, liveness);
    }

    Engine &engine_;
    Queues &queues_;
    JobQueue &queue_;
    const Node *const node_;
    Waiter waiter_{flags_};
};

} // namespace

int wait_for_queue(Engine &engine, JobQueue &queue, const QueueGoal &goal) {
    const ThreadContext &thread = ThreadContext::self();
    if (const RunningJob *own =
            thread.find_job(engine, [&](const RunningJob &job) { return job.queue == &queue; })) {
        // A job or a drop that runs inside the queue's work cannot outwait it.
        return goal.node != nullptr && own == thread.current_job() ? 0 : EDEADLK;
    }
    for (sys::Deadline forever = sys::Deadline::forever();; help_queue(engine, queue)) {
        const int result = QueueWait(engine, queue, goal).block(forever);
        if (result != kMayHelp) return result;
    }
}

bool help_queue(Engine &engine, JobQueue &queue) {
    const ThreadContext &thread = ThreadContext::self();
    if (!thread.works_for(engine)) return false;
    const bool outermost = !thread.runs_work_of(engine);
    Queues &queues = engine.queues;
    RunningJob job;
    {
        Wakeups wakeups;
        const Guard guard(queues.head_lock);
        if (!queues.dispatcher.may_start(queue) || !engine.caller_may_help()) return false;
        start_node(queues, queue, job, outermost, wakeups);
    }
    engine.run_nested(job);
    return true;
}

bool can_advance(Engine &engine, JobQueue &queue, Advance advance, Liveness &liveness) {
    Queues &queues = engine.queues;
    int running = 0;
    bool may_start = false;
    bool is_frozen = false;
    {
        const Guard guard(queues.head_lock);
        running = static_cast<int>(queue.running_count);
        may_start = queues.dispatcher.may_start(queue);
        is_frozen = queues.dispatcher.is_frozen(queue);
    }
    if (running != 0) {
        if (!advance.one_job_is_enough) return liveness.all_live(queue.running);
        if (liveness.any_live(queue.running, running)) return true;
    }
    if (is_frozen) return liveness.all_live(engine.resources.drops); // the closer has yet to come
    if (!may_start) return running == 0;
    return advance.waiter_helps || engine.can_start_work(liveness);
}

} // namespace thrmgr
