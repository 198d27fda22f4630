#include "pool/handlers.hpp"

#include "queue/pop.hpp"

namespace thrmgr {

// All go in at once, so that they run in order wherever they run.
void post_handlers(Engine &engine, JobQueue &strand, NodeList handlers) {
    if (handlers.empty()) return;
    const auto attempt = [&](Push &push) {
        Wakeups wakeups;
        const AtRest at_rest(engine.queues);
        while (Node *handler = handlers.pop_front()) {
            Submission submission{.queue = &strand, .node = handler, .kind = handler->kind};
            push_node_locked(engine.queues, submission, push, wakeups);
        }
        return 0;
    };
    if (engine.workers.with_worker({}, attempt) == 0) return;
    Push push{.can_wake = true};
    attempt(push);
    run_handlers_if_no_worker(engine, strand);
}

// A worker that is alive now stays while they are queued. With none, no event can be queued.
void run_handlers_if_no_worker(Engine &engine, JobQueue &strand) {
    engine.workers.notify_if_work();
    if (engine.workers.counts().live != 0) return;
    const bool outermost = !ThreadContext::self().runs_work_of(engine);
    for (RunningJob job;; engine.run_nested(job)) {
        Wakeups wakeups;
        const Guard guard(engine.queues.head_lock);
        if (!engine.queues.dispatcher.may_start(strand) ||
            strand.front()->kind != Node::Kind::handler)
            return;
        start_node(engine.queues, strand, job, outermost, wakeups);
    }
}

} // namespace thrmgr
