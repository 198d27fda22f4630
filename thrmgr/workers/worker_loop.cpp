#include "workers/worker_loop.hpp"

#include <optional>

#include "job/job_scope.hpp"
#include "queue/withdraw.hpp"
#include "sys/hooks.hpp"
#include "sys/scope_exit.hpp"
#include "workers/engine.hpp"

namespace thrmgr {

namespace {

// Other workers' local queues are flushed this often, in case their owners have blocked while the
// lanes never run dry. So they are after any job that lasts a tick of the coarse clock.
constexpr unsigned kJobsPerFlush = 16;
// A pause is about as long as an empty job.
constexpr int kLeastGatherPauses = 16;
constexpr int kMostGatherPauses = 512;

class WorkerLoop {
public:
    explicit WorkerLoop(Worker &worker)
        : worker_(worker), engine_(static_cast<Engine &>(worker.pool)), queues_(engine_.queues) {}

    void run_thread();

private:
    void run_jobs();
    bool next_job();
    bool pop_as_searcher();
    void note_empty_pop() REQUIRES(queues_.head_lock);
    void flush_local_queues();
    bool wait_for_work(int jobs_in_row);
    void let_jobs_gather(int jobs_in_row);
    bool spin();
    void begin_searching();
    void call_hook(thrmgr_fn hook) const;
    void recover_from_exit() noexcept;
    void stop();
    static void exit(void *worker);

    Worker &worker_;
    Engine &engine_;
    Queues &queues_;
    std::optional<Arrivals> arrivals_; // since the latest pop; none if nothing may start anyway
    sys::Spinner spinner_{};
    unsigned jobs_since_flush_ = 0;
    int gather_pauses_ = 0;
};

void WorkerLoop::run_thread() {
    const Settings &settings = engine_.settings;
    ThreadContext::self().worker = &worker_;
    ThreadContext::self().employer = &engine_;
    settings.thread.adopt(worker_.sibling);
    sys::name_this_thread(settings.name.view());
    worker_.stack.mark_top();
    engine_.workers.on_starting(worker_);
    sys::log(THRMGR_LOG_DEBUG, "pool %s: a worker starts", settings.name.c_str());

    // pthread_exit in a job unwinds to here. Nothing on the way catches, so that a C++ exception
    // terminates the process where it is thrown.
    bool has_left = false;
    const sys::ScopeExit on_exit([&] {
        if (!has_left) recover_from_exit();
        stop();
    });
    call_hook(settings.config.on_thread_start);
    engine_.workers.on_started(worker_);
    run_jobs();
    has_left = true;
}

// Returns once the worker has left the set.
void WorkerLoop::run_jobs() {
    int jobs_in_row = 0;
    do {
        jobs_in_row = 0;
        for (Nanos now = 0; next_job();
             jobs_in_row = std::min(jobs_in_row + 1, kMostGatherPauses)) {
            now = JobScope::run(engine_, worker_.job, now != 0 ? now : sys::coarse_now());
            if (queues_.open_local_queues.load(std::memory_order_relaxed) != 0) [[unlikely]]
                flush_local_queues();
        }
    } while (wait_for_work(jobs_in_row));
}

// Completes the worker's job, if it has one, and gives it the next. False if there is none.
[[gnu::always_inline]] inline bool WorkerLoop::next_job() {
    if (worker_.is_searching) [[unlikely]]
        return pop_as_searcher();
    Deferred deferred;
    {
        const Guard guard(queues_.head_lock);
        complete_and_pop(queues_, worker_.job, deferred);
        if (worker_.job.run == nullptr) note_empty_pop();
    }
    engine_.finish(deferred);
    return worker_.job.run != nullptr;
}

void WorkerLoop::note_empty_pop() {
    arrivals_.reset();
    if (queues_.is_running() && !queues_.has_surplus) arrivals_.emplace(queues_);
}

// The job may block, so the search ends, or passes to another worker if more work is left. That
// one is woken before this one pops: it often takes its waker's CPU, and on a busy machine keeps it
// for milliseconds, for which no job must be held up.
bool WorkerLoop::pop_as_searcher() {
    Wakeups wakeups;
    {
        const AtRest at_rest(queues_);
        if (queues_.dispatcher.startable() <= static_cast<std::uint64_t>(queues_.waking) + 1 ||
            !queues_.is_running()) {
            if (!pop(queues_, worker_.job, wakeups)) {
                note_empty_pop();
                return false;
            }
            queues_.wake_state = WakeState::none;
            worker_.is_searching = false;
            return true;
        }
        ++queues_.waking;
    }
    engine_.workers.notify_if_work();
    worker_.is_searching = false;
    const Guard guard(queues_.head_lock);
    --queues_.waking;
    if (pop(queues_, worker_.job, wakeups)) return true;
    note_empty_pop();
    return false;
}

// Its own local queue must not outlast the job.
void WorkerLoop::flush_local_queues() {
    const bool flushes_all = ++jobs_since_flush_ % kJobsPerFlush == 0 || worker_.job.duration != 0;
    if (!flushes_all && !worker_.local_queue.is_open()) return;
    const Guard tail(queues_.tail_lock);
    const Guard head(queues_.head_lock);
    flushes_all ? queues_.flush_all() : queues_.flush(worker_.local_queue);
}

// False if the worker has left the set.
bool WorkerLoop::wait_for_work(int jobs_in_row) {
    worker_.activity.rest(sys::coarse_now());
    if (arrivals_ && std::exchange(worker_.has_served_watch, false)) {
        begin_searching(); // so that its own posts wake nobody
        engine_.service.load(std::memory_order_relaxed)->poll(*arrivals_);
    } else if (arrivals_ && jobs_in_row > 1) {
        let_jobs_gather(jobs_in_row);
    }
    if (arrivals_ && (arrivals_->any() || spin())) {
        if (queues_.open_local_queues.load(std::memory_order_relaxed) != 0) {
            const AtRest flushed(queues_);
        }
        return true;
    }
    {
        // A producer that waits for half of the queue to go would leave the workers idle.
        Wakeups wakeups;
        const Guard guard(queues_.tail_lock);
        for (Capacity *bound : {&queues_.slots, &queues_.bulk_slots}) {
            if (bound->room(true) > 0) bound->line.wake_first(wakeups);
        }
    }
    engine_.wake_workers_waiting_for_room();
    trim(queues_, true);
    return engine_.workers.park(worker_);
}

// A worker that has caught up with a streaming producer stays off its cache lines for a while, so
// that the next look finds a batch rather than one job. The while grows for as long as it is
// filled.
void WorkerLoop::let_jobs_gather(int jobs_in_row) {
    const int most = std::min(kMostGatherPauses, queues_.bulk_slots.limit());
    gather_pauses_ = jobs_in_row >= gather_pauses_ ? std::min(2 * gather_pauses_, most) : 0;
    gather_pauses_ = std::max(gather_pauses_, kLeastGatherPauses);
    sys::relax(gather_pauses_);
}

// As the searcher it spares the next producer a wake-up, so it spins even beside another spinner,
// which may have lost its CPU.
bool WorkerLoop::spin() {
    begin_searching();
    const bool is_only_spinner = engine_.workers.begin_spinning();
    if (!is_only_spinner && !worker_.is_searching) return false;
    const bool found = spinner_.until(1, [this] { return arrivals_->any(); });
    if (is_only_spinner) engine_.workers.end_spinning();
    return found;
}

void WorkerLoop::begin_searching() {
    if (worker_.is_searching) return;
    const Guard guard(queues_.tail_lock);
    worker_.is_searching = queues_.wake_state == WakeState::none;
    if (worker_.is_searching) queues_.wake_state = WakeState::searching;
}

void WorkerLoop::call_hook(thrmgr_fn hook) const {
    const sys::NoCancel no_cancel;
    if (hook != nullptr) hook(engine_.settings.config.context);
}

void WorkerLoop::recover_from_exit() noexcept {
    { const AtRest flushed(queues_); }
    if (RunningJob &job = worker_.job; job.run != nullptr) {
        Deferred deferred;
        const bool has_follow_up = complete(queues_, job, deferred);
        engine_.finish(deferred);
        if (has_follow_up) engine_.run_nested(job);
    }
    if (!engine_.workers.leave_early(worker_)) run_jobs();
}

// The thread is no worker by now, so its stop hook holds up no job.
void WorkerLoop::stop() {
    ThreadContext::self() = {};
    engine_.wake_workers_waiting_for_room();
    if (engine_.workers.counts().live == 0) trim(queues_, false);
    call_hook(engine_.settings.config.on_thread_stop);
    sys::log(THRMGR_LOG_DEBUG, "pool %s: a worker stops", engine_.settings.name.c_str());
    engine_.workers.on_stopped();
    engine_.on_worker_stopped();
    sys::after_thread_destructors(exit, &worker_);
}

void WorkerLoop::exit(void *worker) {
    const auto self = sys::Ref<Worker>::adopt(static_cast<Worker *>(worker));
    const auto engine = sys::Ref<Engine>::adopt(&static_cast<Engine &>(self->pool));
    engine->workers.on_exit(*self);
    for (; self->spare_references != 0; --self->spare_references) engine->release();
}

} // namespace

void *worker_thread_main(void *worker) {
    WorkerLoop(*static_cast<Worker *>(worker)).run_thread();
    return nullptr;
}

} // namespace thrmgr
