#include "scheduler/scheduler.hpp"

#include "sys/unwind.hpp"

namespace thrmgr {

namespace {

// Those that the child of a fork has destroyed. They are kept for the reason that strands are.
constinit Atomic<Scheduler *> left_behind{nullptr};

} // namespace

// One call that may deliver. It makes its thread the deliverer, unless another thread is.
class Scheduler::Delivery {
public:
    explicit Delivery(Scheduler &scheduler) : scheduler_(scheduler) {
        const Guard guard(scheduler.role_lock_);
        if (scheduler.deliverer_ == nullptr) scheduler.deliverer_ = &ThreadContext::self();
        is_granted_ = scheduler.deliverer_ == &ThreadContext::self();
        if (is_granted_) ++scheduler.delivery_depth_;
    }

    ~Delivery() {
        if (!is_granted_ || scheduler_->is_stale()) return; // a `done` may have forked
        scheduler_->completions_.note_leftovers();
        while (!give_up_role()) {
            scheduler_->deliver_last();
            if (scheduler_->is_stale()) return;
        }
        // The role is free by now, so a poll that was turned away hears of what is left.
        scheduler_->completions_.update_descriptor();
    }

    Delivery(const Delivery &) = delete;
    Delivery &operator=(const Delivery &) = delete;

    [[nodiscard]] bool is_granted() const { return is_granted_; }

private:
    // False, with nothing changed, if this call has to end an orphan first.
    bool give_up_role() {
        Scheduler &scheduler = *scheduler_;
        const bool is_outermost = scheduler.delivery_depth_ == 1;
        if (is_outermost && scheduler.is_destroyed_) scheduler.completions_.close_descriptor();
        const Guard guard(scheduler.role_lock_);
        if (is_outermost && !scheduler.is_destroyed_ &&
            scheduler.life_.load(std::memory_order_relaxed) == Life::idle_orphan) {
            return false;
        }
        if (--scheduler.delivery_depth_ == 0) scheduler.deliverer_ = nullptr;
        return true;
    }

    const sys::NoCancel no_cancel_;
    const sys::Ref<Scheduler> scheduler_; // a `done` may destroy it
    bool is_granted_;
};

int Scheduler::create(Pool &pool, Scheduler *&created) {
    auto *scheduler = new Scheduler(pool);
    if (scheduler == nullptr) return ENOMEM;
    scheduler->is_attached_ = pool.attach(*scheduler);
    if (const int error = scheduler->is_attached_ ? scheduler->completions_.open() : ESHUTDOWN) {
        scheduler->release();
        return error;
    }
    created = scheduler;
    return 0;
}

// After a `done` has forked, the pool's list is the child's own, and this scheduler is not in it.
Scheduler::~Scheduler() {
    if (is_attached_ && !is_stale()) pool_->detach(*this);
}

// The id is stored first: once the request is accepted, its `done` may free the place it goes to.
int Scheduler::request(const thrmgr_request_t &given, sys::Deadline deadline, std::uint64_t &id) {
    const sys::Ref<Scheduler> self(*this); // a destroy may overtake this call
    if (given.priority != 0) completions_.expect_priorities();
    Request *request = table_.add(given, id);
    if (request == nullptr) return ENOMEM;
    const int result = pool_->submit(*this, *request, deadline);
    if (result == 0) return 0;
    id = 0;
    table_.release(*request);
    return result;
}

int Scheduler::cancel(std::uint64_t id) {
    const sys::Ref<Scheduler> self(*this); // the `done` that this brings about may destroy it
    Request *request = table_.find_and_retain(id);
    if (request == nullptr) return ENOENT;
    const NodeState found = pool_->withdraw(*this, *request, Withdrawal::cancel);
    table_.release(*request);
    return found == NodeState::was_queued ? 0 : found == NodeState::running ? EBUSY : ENOENT;
}

bool Scheduler::on_end(Node &node, bool has_run, Wakeups &wakeups) {
    auto &request = static_cast<Request &>(node);
    request.has_run = has_run;
    const bool must_signal = completions_.add(request, wakeups);
    return must_signal || (life_.load(std::memory_order_relaxed) != Life::owned && is_idle());
}

void Scheduler::follow_up() {
    completions_.update_descriptor();
    if (life_.load(std::memory_order_relaxed) == Life::owned || !pool_->is_idle(*this)) return;
    life_.store(Life::idle_orphan, std::memory_order_relaxed);
    const Delivery delivery(*this);
}

bool Scheduler::deliver_one() {
    Request *request = completions_.pop();
    if (request == nullptr) return false;
    const auto done = request->done;
    void *arg = request->job.arg;
    const int status = request->has_run ? 0 : ECANCELED;
    table_.release(*request);
    // An exception ends the process, as in a job.
    if (done != nullptr) sys::call_terminating_on_exception(done, arg, status);
    return true;
}

int Scheduler::run() {
    if (is_own_work()) return EDEADLK;
    const Delivery delivery(*this);
    if (!delivery.is_granted()) return EBUSY;
    sys::FutexFlags &flags = completions_.flags;
    const Wait::Interruption interruption{&flags, Completions::kArrived | kStop};
    const auto is_interrupted = [&] { return flags.shows(interruption.any); };
    while (!flags.lower(kStop)) {
        if (deliver_one() || pool_->help(*this)) {
            if (is_stale()) return ESTALE;
            continue;
        }
        flags.lower(Completions::kArrived);
        if (completions_.fetch() != 0) continue;
        if (table_.is_empty()) break;
        if (spinner_.until(1, is_interrupted)) continue;
        if (const int error =
                pool_->wait_for(*this, {.interruption = interruption, .may_help = true}))
            return error;
        if (!is_interrupted())
            break; // it is idle; the table holds only requests that wait for room
    }
    return 0;
}

std::size_t Scheduler::poll() {
    const Delivery delivery(*this);
    if (!delivery.is_granted()) return 0;
    const std::size_t waiting = completions_.fetch();
    std::size_t delivered = 0;
    while (delivered < waiting && !is_stale() && deliver_one()) ++delivered;
    return delivered;
}

int Scheduler::fd() {
    const sys::Ref<Scheduler> self(*this);
    return completions_.descriptor();
}

// Running work is told last, so that a worker which it frees cannot start a queued request.
void Scheduler::cancel_all() {
    pool_->close(*this);
    pool_->withdraw_all(*this);
    table_.cancel_all();
}

int Scheduler::destroy() {
    if (is_stale()) {
        abandon_after_fork();
        return 0;
    }
    if (is_own_work()) return EDEADLK;
    const Delivery delivery(*this);
    if (!delivery.is_granted()) return EBUSY;
    cancel_all();
    if (const int error = pool_->wait_for(*this, {})) return error;
    deliver_last();
    return 0;
}

// The head lock orders the flag: either the last job sees it, or follow_up finds the queue idle.
void Scheduler::disown() {
    if (destroy() == 0) return;
    const sys::Ref<Scheduler> self(*this);
    cancel_all();
    life_.store(Life::orphan, std::memory_order_relaxed);
    follow_up();
}

// For a deliverer that knows that every request has ended.
void Scheduler::deliver_last() {
    while (!is_stale() && deliver_one()) {
    }
    // One of those calls of `done` may have destroyed the scheduler itself.
    if (!std::exchange(is_destroyed_, true)) release();
}

void Scheduler::abandon_after_fork() {
    completions_.close_descriptor_after_fork();
    left_behind_ = left_behind.exchange(this, std::memory_order_relaxed);
}

} // namespace thrmgr
