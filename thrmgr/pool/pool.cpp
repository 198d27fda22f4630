#include "pool/pool.hpp"

#include <memory>

#include "pool/admission.hpp"
#include "sys/hooks.hpp"
#include "workers/worker_loop.hpp"

namespace thrmgr {

namespace {

LaneWaits waits_of(const QueueTimes &times, Nanos now) {
    if (times.count == 0) return {};
    const Nanos mean = now - static_cast<Nanos>(times.sum / times.count);
    return {times.count, std::min(mean, now - times.newest), std::max(mean, now - times.oldest),
            mean};
}

} // namespace

Pool::Pool(Settings &&given) : ListedPool(std::move(given), worker_thread_main) {}

int Pool::create(Settings &&settings, Pool *&created) {
    if (const int error = install_fork_handlers()) return error;
    auto *pool = settings.out_of_memory ? nullptr : new Pool(std::move(settings));
    if (pool == nullptr) return ENOMEM;
    list_pool(*pool);
    const thrmgr_config_t &config = pool->settings.config;
    if (const int error = pool->resize(config.min_threads, config.max_threads)) {
        pool->destroy();
        return error;
    }
    sys::log(THRMGR_LOG_INFO, "pool %s: created", pool->settings.name.c_str());
    created = pool;
    return 0;
}

bool Pool::list_all(sys::Vector<sys::Ref<Pool>> &found) {
    sys::Vector<sys::Ref<ListedPool>> listed;
    if (!listed_pools(listed)) return false;
    return std::ranges::all_of(listed, [&found](const sys::Ref<ListedPool> &pool) {
        return found.push_back(sys::Ref<Pool>(static_cast<Pool &>(*pool)));
    });
}

// A wait that had to refuse would leave the job behind, pointing into a frame that is about to go.
// So nesting that has nearly used up the stack ends here, where nothing has been accepted.
int Pool::fork_slowly(Submission submission, sys::Deadline &deadline) {
    const ThreadContext &thread = ThreadContext::self();
    const bool is_too_deep = thread.works_for(*this) && thread.scope->outer != nullptr &&
                             !thread.has_stack(kStackToFork);
    if (is_too_deep) return submit_slowly(submission, deadline, kNoStack);

    auto *node = new Node(Node::Kind::job, submission.make_job(submission.jobs.front(), 0));
    if (node == nullptr) return submit_slowly(submission, deadline, ENOMEM);
    node->lane = static_cast<std::uint8_t>(submission.lane);
    submission.queue = &submission.share->forks;
    submission.node = node;
    int result = push(submission, Push::Entry::newcomer);
    if (result != 0) result = submit_slowly(submission, deadline, result);
    if (result != 0) node->dispose();
    return result;
}

int Pool::submit_slowly(Submission &submission, sys::Deadline &deadline, int first_try) {
    const Visit visit(*this); // a destroy may begin while this waits, or as soon as the job has run
    int result = first_try == kNeedsWorker ? push(submission, Push::Entry::newcomer) : first_try;
    if (result == EAGAIN) result = wait_for_room(*this, submission, deadline);
    if (result != 0 && result != kWrongKind && submission.is_job())
        refused_.fetch_add(1, std::memory_order_relaxed);
    return result;
}

int Pool::submit(JobQueue &queue, Node &node, sys::Deadline deadline) {
    Submission submission{.queue = &queue, .node = &node, .kind = node.kind};
    const int result = push(submission, Push::Entry::newcomer);
    if (result == 0) return 0;
    const sys::Ref<JobQueue> reference(queue); // other work may release the caller's
    return submit_slowly(submission, deadline, result);
}

int Pool::post(JobQueue &queue, Node &callback) {
    Submission submission{.queue = &queue, .node = &callback, .kind = callback.kind};
    return push(submission, Push::Entry::newcomer);
}

bool Pool::is_idle(const JobQueue &queue) {
    const Guard guard(queues.head_lock);
    return queue.is_idle();
}

Service &Pool::install(Service &fresh) {
    Service *existing = nullptr;
    return service.compare_exchange_strong(existing, &fresh, std::memory_order_acq_rel) ? fresh
                                                                                        : *existing;
}

Pool::Visit::Visit(Pool &pool) : pool_(pool) {
    pool.visitors_.fetch_add(1, std::memory_order_relaxed);
}

// The release pairs with the acquires below, so the visit's reads come before the destroy returns.
Pool::Visit::~Visit() {
    if (pool_->visitors_.fetch_sub(1, std::memory_order_release) == 1)
        pool_->destroyers_wakeup_.raise();
}

bool Pool::is_gone() const {
    return ending_.load(std::memory_order_acquire) == Ending::over &&
           visitors_.load(std::memory_order_acquire) == 0;
}

void Pool::destroy() {
    close(THRMGR_FINISH);
    end_exclusive();
    if (drain(sys::Deadline::forever()) == EDEADLK) return call_when_drained(*this);
    workers.dismiss();
    while (visitors_.load(std::memory_order_acquire) != 0)
        destroyers_wakeup_.park_until(sys::kNever);
    workers.join_all();
    watchdog_.stop(true);
    unlist();
}

void Pool::on_last_work() {
    const sys::Ref<Pool> self(*this);
    watchdog_.stop(false);
    workers.dismiss();
    ending_.store(Ending::awaits_last_worker, std::memory_order_relaxed);
    on_worker_stopped();
}

// The pool stays in the list while its hooks may still run. The worker set's mutex orders the flag:
// either the last worker sees it, or whoever set it sees that the worker has stopped.
void Pool::on_worker_stopped() {
    Ending expected = Ending::awaits_last_worker;
    if (workers.is_deserted() &&
        ending_.compare_exchange_strong(expected, Ending::none, std::memory_order_relaxed)) {
        unlist();
    }
}

void Pool::unlist() {
    ending_.store(Ending::over, std::memory_order_release);
    unlist_pool(*this);
    if (Service *events = installed_service()) events->dismiss();
    sys::log(THRMGR_LOG_INFO, "pool %s: destroyed", settings.name.c_str());
    release();
}

int Pool::set_watchdog(Nanos limit, thrmgr_watchdog_fn report, void *arg) {
    if (report == nullptr) {
        watchdog_.stop(true);
        return 0;
    }
    {
        const Guard guard(queues.tail_lock);
        if (queues.phase == Phase::stopped) return ESHUTDOWN;
    }
    return watchdog_.start(limit, report, arg);
}

PoolStats Pool::stats() {
    const WorkerSet::Counts threads = workers.counts();
    const AtRest at_rest(queues);
    const Nanos now = sys::now();
    const PerLane<LaneWaits> waits{waits_of(queues.dispatcher.times(THRMGR_SINGLE), now),
                                   waits_of(queues.dispatcher.times(THRMGR_BULK), now)};
    return {.counts = {.size = sizeof(thrmgr_stats_t),
                       .threads_live = threads.live,
                       .threads_idle = std::max(0, threads.live - queues.active_threads),
                       .max_threads = threads.max_threads,
                       .queue_max = settings.config.queue_max,
                       .queued_single = static_cast<int>(waits[THRMGR_SINGLE].count),
                       .queued_bulk = static_cast<int>(waits[THRMGR_BULK].count),
                       .running = queues.running_jobs,
                       .accepted = queues.accepted,
                       .completed = queues.completed,
                       .dropped = queues.dropped,
                       .refused = refused_.load(std::memory_order_relaxed),
                       .threads_started = threads.started,
                       .threads_reaped = threads.exited},
            .waits = waits,
            .is_closed = queues.phase != Phase::open};
}

// Only the settings, the thread limits and whether the pool is closed carry over.
void Pool::repair_after_fork() UNCHECKED_LOCKING {
    clients_.abandon_after_fork();
    if (Service *events = service.exchange(nullptr, std::memory_order_relaxed))
        events->abandon_after_fork();
    watchdog_.abandon_after_fork();
    int references = workers.abandon_after_fork() + (queues.exclusive_owner() != nullptr ? 1 : 0);
    for (; references != 0; --references) release();

    const WorkerSet::Counts limits = workers.counts();
    const Phase phase = queues.phase;
    if (!queues.tail_lock.is_held() && !queues.head_lock.is_held()) std::destroy_at(&queues);
    std::construct_at(&queues, static_cast<Engine &>(*this), settings.config.queue_max, phase);
    std::construct_at(&workers, queues, settings, worker_thread_main, limits.min_threads,
                      limits.max_threads);
    resources = {};
    visitors_.store(0, std::memory_order_relaxed);
    refused_.store(0, std::memory_order_relaxed);
}

} // namespace thrmgr
