#include "pool/workforce.hpp"

#include "pool/pool.hpp"
#include "sys/hooks.hpp"

namespace thrmgr {

Workforce::Summons::~Summons() {
    if (to_signal != nullptr) {
        to_signal->wakeup.signal();
        to_signal->release();
    }
    if (start_error == 0) return;
    sys::log(THRMGR_LOG_WARNING, "pool %s: no %s for another worker; carrying on with fewer",
             pool_.settings().name.c_str(), start_error == kNoThread ? "thread" : "memory");
}

Workforce::Workforce(Pool &pool, int min_threads, int max_threads)
    : pool_(pool), queue_(pool.queue()), min_threads_(min_threads), max_threads_(max_threads) {}

Workforce::~Workforce() {
    // A pool that frees itself has nobody left to join its last thread.
    last_to_leave_.detach();
}

int Workforce::start_worker(bool as_lookout) {
    auto *fresh = new Worker(pool_);
    if (fresh == nullptr) return ENOMEM;
    Worker &worker = *fresh;
    worker.is_lookout = as_lookout;
    worker.sibling = workers_.empty() ? 0 : workers_.front()->id;
    worker.activity.rest(sys::now());
    if (worker.thread.start(Worker::thread_main, fresh, pool_.settings().config.stack_size) != 0) {
        delete fresh;
        return kNoThread;
    }
    pool_.retain(); // the thread needs the mutex before it can let go

    workers_.push_back(worker);
    worker.starting = true;
    ++live_;
    ++starting_;
    ++started_;
    start_failed_ = false;
    return 0;
}

// The first worker starts before its job is queued, so that a failure can still refuse the job.
int Workforce::ensure_worker(Summons &summons) {
    if (live_ != 0) return 0;
    if (dismissed_) return ESHUTDOWN;
    if (const int error = start_worker(true)) return error;
    queue_.set_cover(Cover::lookout);
    // Only the child of a fork is below its minimum.
    while (live_ < min_threads_ && summons.start_error == 0)
        summons.start_error = start_worker(false);
    return 0;
}

void Workforce::call(Worker &worker) {
    if (&worker == standby_) {
        standby_ = nullptr;
    } else {
        idle_.remove(worker);
        --idle_count_;
    }
    worker.called_at = sys::now();
}

void Workforce::call_all() {
    while (Worker *worker = standby_ != nullptr ? standby_ : idle_.back()) {
        call(*worker);
        worker->wakeup.signal();
    }
}

void Workforce::summon(Summons &summons) {
    Cover cover = Cover::lookout;
    const bool gate_open = queue_.gate_owner() == nullptr;
    Worker *sleeper = standby_ != nullptr ? standby_ : idle_.back();
    if (!gate_open || (sleeper == nullptr && live_ >= max_threads_)) {
        cover = Cover::saturated;
    } else if (standby_ != nullptr && awake() > 0) {
        // It is the lookout still, and returns by itself.
    } else if (sleeper != nullptr) {
        call(*sleeper);
        sleeper->is_lookout = true;
        sleeper->retain();
        summons.to_signal = sleeper;
    } else if (const int error = start_worker(true)) {
        if (!std::exchange(start_failed_, true)) summons.start_error = error;
        cover = Cover::none; // so that the next submit tries again
    }
    queue_.set_cover(cover);
}

// A woken thread often takes its waker's CPU, and on a busy machine keeps it for milliseconds. The
// work in the waker's hands must not wait for that. So whichever of the two comes to the mutex
// first runs that work, and the other is the lookout.
void Workforce::replace_lookout(Worker &worker) {
    {
        Summons summons(pool_);
        const Guard guard(mutex_);
        if (!queue_.uncover_unless_work()) return;
        summon(summons);
        // The log hook that follows may call the library, which reads the turn.
        if (summons.start_error != 0) return;
        summoner_ = &worker;
    }
    const Guard guard(mutex_);
    if (summoner_ == &worker) summoner_ = nullptr;
    if (worker.is_at_work()) return;
    worker.is_lookout = true;
    stand_by(worker);
}

// For a worker that has just been woken or started.
void Workforce::take_post(Worker &worker) {
    if (!worker.is_lookout || summoner_ == nullptr) return stand_by(worker);
    Worker &summoner = *std::exchange(summoner_, nullptr);
    worker.turn = std::exchange(summoner.turn, {});
    worker.is_lookout = false;
}

void Workforce::cover_work() {
    Summons summons(pool_);
    const Guard guard(mutex_);
    if (queue_.uncover_unless_work()) summon(summons);
}

void Workforce::retry_start() {
    {
        const Guard guard(mutex_);
        if (!start_failed_) return;
    }
    cover_work();
}

void Workforce::report_for_duty(Worker &worker) {
    const Guard guard(mutex_);
    worker.id = sys::this_thread_id();
    worker.starting = false;
    --starting_;
    take_post(worker);
}

// A lookout that finds short jobs streaming through another worker would only fight it for the
// queue. It sleeps instead, and stays the lookout, so that producers wake nobody. If the other
// worker blocks or the jobs grow, the brisk spell runs out and the lookout steps in.
void Workforce::stand_by(Worker &worker) {
    if (!worker.is_lookout || standby_ != nullptr || dismissed_ || awake() < 2) return;
    standby_ = &worker;
    for (Nanos until = 0;
         standby_ == &worker && (until = pool_.pace().brisk_until()) > sys::now();) {
        worker.wakeup.wait_until(mutex_, until);
    }
    if (standby_ == &worker) standby_ = nullptr;
}

Nanos Workforce::sleep(Worker &worker) {
    queue_.trim(true);
    const Guard guard(mutex_);
    const Nanos idle_since = sys::now();
    if (staying() > max_threads_) return retire(worker);

    // Another worker's watch may stand, unless this one, asleep, would be quicker to answer: a
    // starting thread may be in a slow hook, and a standby waits for a spell that is over.
    const bool others_watch =
        !worker.is_lookout && starting_ == 0 && (standby_ == nullptr || awake() > 1);
    if (queue_.uncover_unless_work(others_watch)) return idle_since;
    worker.is_lookout = false;
    if (dismissed_) return retire(worker);

    idle_.push_back(worker);
    ++idle_count_;
    worker.called_at = 0;
    const Nanos timeout = pool_.settings().idle_timeout;
    Nanos reap_at = timeout == sys::kNever ? sys::kNever : idle_since + timeout;
    for (bool expired = timeout == 0; worker.called_at == 0;) {
        // Work behind a closed gate keeps the last worker, since none may be had when it opens.
        if (expired && staying() > min_threads_ && (staying() > 1 || !queue_.has_queued())) {
            call(worker);
            return retire(worker);
        }
        if (expired) reap_at = sys::kNever;
        expired = !worker.wakeup.wait_until(mutex_, reap_at);
    }
    const Nanos called_at = worker.called_at;
    take_post(worker);
    return called_at;
}

Nanos Workforce::retire(Worker &worker) {
    worker.leaving = true;
    ++leaving_;
    note_surplus();
    return sys::kNever;
}

void Workforce::note_surplus() {
    const bool surplus = staying() > max_threads_;
    if (surplus == is_shrinking()) return;
    shrinking_.store(surplus, std::memory_order_relaxed);
    queue_.set_surplus(surplus);
}

bool Workforce::leave(Worker &worker, bool exiting) {
    Summons summons(pool_);
    const Guard guard(mutex_);
    if (std::exchange(worker.starting, false)) --starting_;
    if (std::exchange(worker.leaving, false)) --leaving_;
    --live_;
    // Queued work keeps a worker even behind a closed gate: none may be had when the gate opens.
    const bool has_work = queue_.uncover_unless_work();
    const bool must_stay = live_ == 0 && queue_.has_queued();
    if (exiting && must_stay) start_worker(false);
    if (!dismissed_ && staying() < min_threads_) start_worker(false);
    if (must_stay && live_ == 0) {
        ++live_;
        ++starting_;
        worker.starting = worker.is_lookout = true;
        return false;
    }
    if (has_work) summon(summons);
    note_surplus();
    workers_.remove(worker);
    worker.timings.add_to(timings_of_departed_);
    exiting_.push_back(worker);
    if (live_ == 0) queue_.trim(false);
    return true;
}

// The thread that it joins is past the host's destructors too, so a slow one holds up nobody.
void Workforce::finish_exit(Worker &worker) {
    sys::Thread predecessor;
    {
        const Guard guard(mutex_);
        exiting_.remove(worker);
        predecessor = std::exchange(last_to_leave_, std::exchange(worker.thread, {}));
    }
    sys::Parking::wake(this);
    predecessor.join();
}

int Workforce::resize(int min_threads, int max_threads) {
    Summons summons(pool_);
    const Guard guard(mutex_);
    if (queue_.state() != Queue::State::open) return ESHUTDOWN;
    int error = 0;
    while (error == 0 && staying() < min_threads && live_ < max_threads)
        error = start_worker(false);
    if (error == 0) {
        // Idle workers look again at whether they are to stay, and for how long.
        if (min_threads < min_threads_ || max_threads < staying()) call_all();
        min_threads_ = min_threads;
        max_threads_ = max_threads;
    }
    note_surplus();
    if (queue_.uncover_unless_work()) summon(summons);
    return error;
}

void Workforce::dismiss() {
    const Guard guard(mutex_);
    queue_.close(Queue::State::stopped);
    dismissed_ = true;
    call_all();
}

// Each thread joins the one that left before it, so joining the last joins them all.
void Workforce::join_all() {
    sys::Thread last;
    sys::park_until(this, [&] {
        const Guard guard(mutex_);
        if (live_ != 0) return false;
        // The caller may be a thread-local destructor of one of them.
        for (const Worker &worker : exiting_) {
            if (!worker.thread.is_this_thread()) return false;
        }
        last = std::exchange(last_to_leave_, {});
        return true;
    });
    last.join();
}

Workforce::Census Workforce::census() {
    const Guard guard(mutex_);
    return {.live = live_,
            .min_threads = min_threads_,
            .max_threads = max_threads_,
            .can_grow = live_ < max_threads_ && !start_failed_,
            .started = started_,
            .reaped = started_ - static_cast<std::uint64_t>(live_)};
}

Distributions Workforce::timings() {
    const Guard guard(mutex_);
    Distributions total = timings_of_departed_;
    for (const Worker &worker : workers_) worker.timings.add_to(total);
    return total;
}

bool Workforce::can_start_work(WaitGraph &graph) {
    if (!graph.is_live(queue_.gate_owner())) return false;
    const Census now = census();
    return now.can_grow || now.live == 0 || graph.any_live(now.live, [this](const Caller &thread) {
        return thread.works_for(pool_);
    });
}

std::int64_t Workforce::abandon_after_fork() UNCHECKED_LOCKING {
    const bool is_whole = !mutex_.is_held();
    std::construct_at(&mutex_);
    std::int64_t references = 0;
    if (!is_whole) return references;
    for (const sys::List<Worker> &list : {workers_, exiting_}) {
        for (Worker *next = list.front(); next != nullptr;) {
            Worker *worker = std::exchange(next, next->links.next);
            // A job that forked is still on its worker.
            if (worker->thread.is_this_thread()) continue;
            // Destroying a condition variable waits for its waiter, and this one has vanished.
            std::construct_at(&worker->wakeup);
            references += 1 + worker->spare_references;
            delete worker;
        }
    }
    return references;
}

} // namespace thrmgr
