#include "pool/admission.hpp"

#include <algorithm>

#include "pool/room_wait.hpp"
#include "queue/pop.hpp"
#include "wait/stall.hpp"

namespace thrmgr {

namespace {

// A spin pays only if it ends with room for a run of submits.
constexpr int kSlotsWorthSpinningFor = 64;
constexpr int kPausesPerLook = 16;

int spin_for_room(Engine &engine, Submission &submission) {
    const Bounds bounds = bounds_of(engine.queues, submission);
    const Capacity &bound = bounds[0] != nullptr ? *bounds[0] : *bounds[1];
    const auto wanted =
        static_cast<std::uint32_t>(std::clamp(bound.limit() / 2, 1, kSlotsWorthSpinningFor));
    const std::uint32_t before = bound.freed().read();
    const bool has_room = ThreadContext::self().room_spinner.until(
        kPausesPerLook, [&] { return bound.freed().read() - before >= wanted; });
    return has_room ? engine.push(submission, Push::Entry::newcomer) : EAGAIN;
}

int run_on_caller(Engine &engine, Submission &submission, Worker &worker) {
    RunningJob job;
    if (const int error = accept_unqueued(engine.queues, submission, job)) return error;
    const Stall stall;
    ++worker.caller_runs_depth;
    engine.run_nested(job);
    --worker.caller_runs_depth;
    return 0;
}

// A job's first successor takes the job's own slot, so the pool is back within its bound when the
// job ends. Any other job stays beyond the bound for longer, so there is only one for each worker.
bool may_exceed_bounds(Engine &engine, const Submission &submission) {
    RunningJob *holder = ThreadContext::self().find_job(
        engine, [](const RunningJob &job) { return job.holds_slot; });
    if (holder != nullptr && !std::exchange(holder->has_successor, true)) return true;
    const int allowed = engine.workers.counts().max_threads;
    const AtRest at_rest(engine.queues);
    return std::ranges::all_of(bounds_of(engine.queues, submission), [allowed](Capacity *bound) {
        return bound == nullptr || bound->used() < bound->limit() + allowed;
    });
}

// For a worker to whom no other thread will give room in its own pool.
int overflow(Engine &engine, Submission &submission, Worker &worker) {
    if (worker.caller_runs_depth < THRMGR_INLINE_DEPTH_LIMIT &&
        ThreadContext::self().has_stack(sys::StackGauge::Share::half)) {
        return run_on_caller(engine, submission, worker);
    }
    if (may_exceed_bounds(engine, submission))
        return engine.push(submission, Push::Entry::beyond_bounds);
    sys::Deadline forever = sys::Deadline::forever();
    return RoomWait(engine, submission, false).block(forever);
}

int admit_job(Engine &engine, Submission &submission, sys::Deadline &deadline) {
    // A start hook is no job: drain and exclusive mode would not see a job that it ran.
    Worker *worker = Worker::of(engine);
    const bool can_help =
        deadline.is_forever() && worker != nullptr && ThreadContext::self().runs_work_of(engine);
    if (can_help &&
        !RoomWait::others_can_make_room(engine, bounds_of(engine.queues, submission), false))
        return overflow(engine, submission, *worker);
    int result = spin_for_room(engine, submission);
    if (result == EAGAIN) result = RoomWait(engine, submission, can_help).block(deadline);
    const bool is_on_its_own = can_help && (result == kMayHelp || result == EDEADLK);
    return is_on_its_own ? overflow(engine, submission, *worker) : result;
}

// Runs the strand's oldest work. If that is an event, the new one takes its slot in the same step,
// so that no other producer can. Otherwise the result is EAGAIN.
int run_oldest_event(Engine &engine, Submission &submission) {
    Queues &queues = engine.queues;
    JobQueue &strand = *submission.queue;
    const bool outermost = !ThreadContext::self().runs_work_of(engine);
    int result = EAGAIN;
    RunningJob job;
    {
        Wakeups wakeups;
        const AtRest at_rest(queues);
        if (!queues.dispatcher.may_start(strand) || !engine.caller_may_help()) return EAGAIN;
        if (strand.front()->kind == Node::Kind::event) {
            Push push{.entry = Push::Entry::beyond_bounds};
            result = push_node_locked(queues, submission, push, wakeups);
            if (result != 0) return result;
        }
        start_node(queues, strand, job, outermost, wakeups);
    }
    engine.run_nested(job);
    return result;
}

int admit_event(Engine &engine, Submission &submission, sys::Deadline &deadline) {
    const ThreadContext &thread = ThreadContext::self();
    if (thread.holds(submission.queue->running) != 0) return EDEADLK;
    const bool can_help = deadline.is_forever() && thread.works_for(engine) &&
                          thread.runs_work_of(engine) &&
                          thread.has_stack(sys::StackGauge::Share::half);
    int result = spin_for_room(engine, submission);
    while (result == EAGAIN) {
        result = RoomWait(engine, submission, can_help).block(deadline);
        if (result == kMayHelp) result = run_oldest_event(engine, submission);
    }
    return result;
}

} // namespace

int wait_for_room(Engine &engine, Submission &submission, sys::Deadline &deadline) {
    if (deadline.forbids_waiting()) return EAGAIN;
    if (engine.queues.exclusive_owner() == &ThreadContext::self()) return EDEADLK;
    return submission.is_job() ? admit_job(engine, submission, deadline)
                               : admit_event(engine, submission, deadline);
}

} // namespace thrmgr
