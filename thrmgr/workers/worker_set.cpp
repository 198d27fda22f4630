#include "workers/worker_set.hpp"

#include <algorithm>
#include <memory>

#include "sys/hooks.hpp"

namespace thrmgr {

namespace {

// Each try costs a failing pthread_create.
constexpr Nanos kRetryStartAfter = 100 * sys::kMillisecond;
// The last worker stays for work that may not start yet, and is not told if that is dropped.
constexpr Nanos kRetryRetiringAfter = sys::kSecond;

std::uint64_t startable(Queues &queues) REQUIRES(queues.head_lock) {
    return queues.is_running() ? queues.dispatcher.startable() : 0;
}

// An event and a fork belong to the thread that runs them. Other nodes are part of something else.
void free_own_node(const RunningJob &job) {
    if (job.run == nullptr || job.node == nullptr) return;
    if (job.node->kind == Node::Kind::event || job.queue == nullptr) job.node->dispose();
}

} // namespace

WorkerSet::Unpark::~Unpark() {
    if (worker) worker->wakeup.signal();
    if (start_error == 0) return;
    sys::log(THRMGR_LOG_WARNING, "pool %s: no %s for another worker; carrying on with fewer",
             settings_.name.c_str(), start_error == kNoThread ? "thread" : "memory");
}

WorkerSet::WorkerSet(Queues &queues, const Settings &settings, void *(*thread_main)(void *),
                     int min_threads, int max_threads)
    : queues_(queues),
      settings_(settings),
      thread_main_(thread_main),
      min_threads_(min_threads),
      max_threads_(max_threads) {}

// A pool that frees itself has nobody left to join its last thread.
WorkerSet::~WorkerSet() { last_to_exit_.detach(); }

int WorkerSet::start_worker(bool as_searcher) {
    auto *worker = new Worker(queues_.pool);
    if (worker == nullptr) return ENOMEM;
    worker->is_searching = as_searcher;
    worker->sibling = workers_.empty() ? 0 : workers_.front()->id;
    worker->activity.rest(sys::now());
    if (worker->thread.start(thread_main_, worker, settings_.config.stack_size) != 0) {
        worker->release();
        return kNoThread;
    }
    queues_.pool.retain(); // the thread needs the mutex before it can release that
    workers_.push_back(*worker);
    ++live_;
    ++starting_;
    ++started_;
    start_failed_ = false;
    return 0;
}

int WorkerSet::ensure_worker(Unpark &unpark) {
    if (live_ != 0) return 0;
    if (dismissed_) return ESHUTDOWN;
    if (const int error = start_worker(true)) return error;
    set_wake_state(WakeState::searching);
    // Only the child of a fork is below its minimum.
    while (live_ < min_threads_ && unpark.start_error == 0)
        unpark.start_error = start_worker(false);
    return 0;
}

void WorkerSet::set_wake_state(WakeState state) {
    const Guard guard(queues_.tail_lock);
    queues_.wake_state = state;
}

void WorkerSet::take_off_idle_list(Worker &worker) {
    idle_.remove(worker);
    worker.is_idle = false;
}

void WorkerSet::unpark_all() {
    while (Worker *worker = idle_.back()) {
        take_off_idle_list(*worker);
        worker->wakeup.signal();
    }
}

// The worker that was idle last has the warmest cache, and the others can then time out.
void WorkerSet::notify(Unpark &unpark) {
    WakeState state = WakeState::searching;
    Worker *sleeper = idle_.back();
    if (queues_.exclusive_owner() != nullptr || (sleeper == nullptr && live_ >= max_threads_)) {
        state = WakeState::saturated;
    } else if (sleeper != nullptr) {
        take_off_idle_list(*sleeper);
        sleeper->is_searching = true;
        unpark.worker = sys::Ref<Worker>(*sleeper);
    } else if (const int error = start_worker(true)) {
        if (!std::exchange(start_failed_, true)) unpark.start_error = error;
        state = WakeState::none; // so that the next submit tries again
    }
    set_wake_state(state);
}

void WorkerSet::notify_if_work_beyond(int on_their_way, Unpark &unpark) {
    {
        const AtRest at_rest(queues_);
        if (startable(queues_) <= static_cast<std::uint64_t>(on_their_way) + queues_.waking) {
            queues_.wake_state = WakeState::none;
            return;
        }
    }
    notify(unpark);
}

void WorkerSet::notify_if_work() {
    Unpark unpark(settings_);
    const Guard guard(mutex_);
    notify_if_work_beyond(0, unpark);
}

void WorkerSet::retry_start(Nanos &try_again) {
    Unpark unpark(settings_);
    const Guard guard(mutex_);
    if (start_failed_) notify_if_work_beyond(0, unpark);
    if (start_failed_) try_again = std::min(try_again, sys::now() + kRetryStartAfter);
}

// A thread that is starting will take one job. A further thread would be no quicker to that job,
// but an idle worker would.
void WorkerSet::on_starting(Worker &worker) {
    Unpark unpark(settings_);
    const Guard guard(mutex_);
    worker.id = sys::this_thread_id();
    if (std::exchange(worker.is_searching, false))
        notify_if_work_beyond(idle_.empty() ? starting_ : 0, unpark);
}

void WorkerSet::on_started(Worker &worker) {
    const Guard guard(mutex_);
    worker.is_starting = false;
    --starting_;
}

// If there is no work, the worker is about to be idle, so the pool is no longer saturated. Only
// another worker's search may stand.
bool WorkerSet::must_stay_awake(const Worker &worker) {
    const AtRest at_rest(queues_);
    if (startable(queues_) != 0) return true;
    if (worker.is_searching || queues_.wake_state != WakeState::searching)
        queues_.wake_state = WakeState::none;
    return false;
}

bool WorkerSet::park(Worker &worker) {
    Unpark unpark(settings_);
    const Guard guard(mutex_);
    if (live_ > max_threads_ || dismissed_) return !try_leave(worker, false, unpark);
    if (must_stay_awake(worker)) return true;
    worker.is_searching = false;
    worker.is_idle = true;
    idle_.push_back(worker);

    const Nanos timeout = settings_.idle_timeout;
    const Nanos retire_at = timeout == sys::kNever ? timeout : sys::now() + timeout;
    for (bool has_timed_out = timeout == 0; worker.is_idle;) {
        // Slow stop hooks would otherwise let threads pile up without end.
        const bool may_retire = live_ > min_threads_ && stopping_ < max_threads_;
        Nanos wake_at = has_timed_out ? sys::kNever : retire_at;
        if (has_timed_out && may_retire) {
            if (try_leave(worker, false, unpark)) return false;
            wake_at = sys::now() + kRetryRetiringAfter;
        }
        if (!worker.wakeup.wait_until(mutex_, wake_at)) has_timed_out = true;
    }
    return true;
}

bool WorkerSet::leave_early(Worker &worker) {
    Unpark unpark(settings_);
    const Guard guard(mutex_);
    if (std::exchange(worker.is_starting, false)) --starting_;
    worker.is_searching = true; // if it stays
    return try_leave(worker, true, unpark);
}

// The last worker stays while anything is queued, even if that may not start yet, so that accepted
// work never depends on a thread that has yet to be created.
bool WorkerSet::try_leave(Worker &worker, bool may_replace, Unpark &unpark) {
    bool is_needed = false;
    if (live_ == 1) {
        const AtRest at_rest(queues_);
        is_needed = queues_.dispatcher.has_queued();
        if (!is_needed) queues_.wake_state = WakeState::none;
    }
    if (is_needed && (!may_replace || start_worker(false) != 0)) return false;

    if (worker.is_idle) take_off_idle_list(worker);
    workers_.remove(worker);
    exiting_.push_back(worker);
    worker.timings.add_to(timings_of_exited_);
    --live_;
    ++stopping_;
    if (!dismissed_ && live_ < min_threads_) start_worker(false);
    note_surplus();
    notify_if_work_beyond(0, unpark);
    return true;
}

void WorkerSet::on_stopped() {
    const Guard guard(mutex_);
    if (stopping_-- < max_threads_) return;
    for (Worker &idle : idle_) idle.wakeup.signal(); // those that have timed out may now retire
}

// The thread that it joins is past the host's destructors too, so a slow one holds up nobody.
void WorkerSet::on_exit(Worker &worker) {
    sys::Thread predecessor;
    {
        const Guard guard(mutex_);
        exiting_.remove(worker);
        predecessor = std::exchange(last_to_exit_, std::exchange(worker.thread, {}));
    }
    joiners_wakeup_.raise();
    predecessor.join();
}

void WorkerSet::note_surplus() {
    const Guard guard(queues_.head_lock);
    queues_.has_surplus = live_ > max_threads_;
}

int WorkerSet::resize(int min_threads, int max_threads) {
    Unpark unpark(settings_);
    const Guard guard(mutex_);
    {
        const Guard tail(queues_.tail_lock);
        if (queues_.phase != Phase::open) return ESHUTDOWN;
    }
    int error = 0;
    while (error == 0 && live_ < min_threads) error = start_worker(false);
    if (error == 0) {
        // Idle workers look again at whether they are to stay, and for how long.
        if (min_threads < min_threads_ || max_threads < live_ || stopping_ >= max_threads_)
            unpark_all();
        min_threads_ = min_threads;
        max_threads_ = max_threads;
    }
    note_surplus();
    notify_if_work_beyond(0, unpark);
    return error;
}

void WorkerSet::dismiss() {
    const Guard guard(mutex_);
    {
        const AtRest at_rest(queues_);
        queues_.phase = Phase::stopped;
    }
    dismissed_ = true;
    unpark_all();
}

// Each thread joins the one that exited before it, so joining the last joins them all. The caller
// may be the stop hook or a thread-local destructor of one of them.
void WorkerSet::join_all() {
    sys::Thread last;
    for (;; joiners_wakeup_.park_until(sys::kNever)) {
        const Guard guard(mutex_);
        const bool only_self = exiting_.front() == exiting_.back() &&
                               (exiting_.empty() || exiting_.front()->thread.is_this_thread());
        if (live_ != 0 || !only_self) continue;
        last = std::exchange(last_to_exit_, {});
        break;
    }
    last.join();
}

WorkerSet::Counts WorkerSet::counts() {
    const Guard guard(mutex_);
    return {.live = live_,
            .min_threads = min_threads_,
            .max_threads = max_threads_,
            .can_grow = live_ < max_threads_ && !start_failed_,
            .started = started_,
            .exited = started_ - static_cast<std::uint64_t>(live_)};
}

bool WorkerSet::is_deserted() {
    const Guard guard(mutex_);
    return live_ + stopping_ == 0;
}

Distributions WorkerSet::timings() {
    const Guard guard(mutex_);
    Distributions total = timings_of_exited_;
    for (const Worker &worker : workers_) worker.timings.add_to(total);
    return total;
}

int WorkerSet::abandon_after_fork() UNCHECKED_LOCKING {
    const bool is_whole = !mutex_.is_held();
    std::construct_at(&mutex_);
    int references = 0;
    if (!is_whole) return references;
    for (sys::List<Worker> *list : {&workers_, &exiting_}) {
        while (Worker *worker = list->pop_front()) {
            if (worker->thread.is_this_thread()) continue; // a job that forked is still on it
            // Destroying a condition variable waits for its waiter, and this one has vanished.
            std::construct_at(&worker->wakeup);
            if (!queues_.head_lock.is_held()) free_own_node(worker->job);
            references += 1 + worker->spare_references;
            delete worker;
        }
    }
    return references;
}

} // namespace thrmgr
