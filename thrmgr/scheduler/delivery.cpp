#include <exception>

#include "pool/cancel.hpp"
#include "pool/group_wait.hpp"
#include "scheduler/scheduler.hpp"

namespace thrmgr {

namespace {

// About the cost of a sleep and a wake-up, so spinning wastes no more than sleeping would.
constexpr Nanos kSpinTime = 20 * sys::kMicrosecond;
// After this many looks the worker may be waiting for this very CPU.
constexpr int kLooksBeforeYield = 64;

// An exception ends the process, as in a job. The unwinding of pthread_exit, which is no C++
// exception, goes through.
void call_done(const thrmgr_request_t &given, int status) {
    try {
        if (given.done != nullptr) given.done(given.arg, status);
    } catch (...) {
        if (std::current_exception()) std::terminate();
        throw;
    }
}

} // namespace

// One call of run, poll or destroy. It makes its thread the deliverer, unless another thread is.
class Scheduler::Delivery {
public:
    explicit Delivery(Scheduler &scheduler) : visit_(scheduler), scheduler_(scheduler) {
        // The acquire pairs with the release below, and hands over the deliverer's own fields.
        const Caller *holder = nullptr;
        granted_ = scheduler.deliverer_.compare_exchange_strong(holder, &Caller::self(),
                                                                std::memory_order_acquire) ||
                   holder == &Caller::self();
        if (granted_) ++scheduler.delivery_depth_;
    }

    ~Delivery() {
        if (!granted_) return;
        if (--scheduler_.delivery_depth_ == 0)
            scheduler_.deliverer_.store(nullptr, std::memory_order_release);
        if (scheduler_.is_stale()) return; // a done has forked, and this is the child
        RequestTable::Records surplus;
        bool doorbell_wanted = false;
        {
            const Guard guard(scheduler_.lock_);
            surplus = scheduler_.table_.take_surplus();
            doorbell_wanted = scheduler_.doorbell_wanted_;
        }
        // The role is free by now, so a poll that was turned away hears of what is left.
        if (doorbell_wanted) scheduler_.update_doorbell();
    }

    Delivery(const Delivery &) = delete;
    Delivery &operator=(const Delivery &) = delete;

    [[nodiscard]] bool granted() const { return granted_; }

private:
    sys::NoCancel no_cancel_;
    Visit visit_;
    Scheduler &scheduler_;
    bool granted_;
};

// Ends when run has something to do. It sleeps on the beacon, since stop may take no lock.
class Scheduler::CompletionWait final : public Wait {
public:
    explicit CompletionWait(Scheduler &scheduler) : scheduler_(scheduler) {}

private:
    int poll(Nanos & /*poll_again*/) override {
        Pool &pool = scheduler_.pool_;
        const bool helps = pool_to_help() == &pool;
        if (scheduler_.watch(helps ? Interest::queued_work_too : Interest::completions) !=
                Outlook::pending ||
            scheduler_.beacon_.shows(kStop)) {
            return 0;
        }
        const bool holds_gate = pool.queue().gate_owner() == &Caller::self();
        if ((helps || holds_gate) && pool.queue().has_job_of(*scheduler_.share_, false))
            return helps ? 0 : EDEADLK;
        pool.workforce().retry_start();
        return kPending;
    }

    // One completion is enough, since its done may be what the others wait for.
    bool can_end(WaitGraph &graph) override {
        {
            const Guard guard(scheduler_.lock_);
            if (!scheduler_.completions_.empty() || scheduler_.beacon_.shows(kNews | kStop))
                return true;
            for (const Request &request : scheduler_.running_) {
                if (graph.is_live(request.thread)) return true;
            }
            if (scheduler_.queued_.empty()) return scheduler_.running_.empty();
        }
        return scheduler_.pool_.workforce().can_start_work(graph);
    }

    void sleep(sys::Parking & /*parking*/, Nanos until) override {
        scheduler_.beacon_.sleep_until(kNews | kStop, until);
    }
    void rouse() override { scheduler_.beacon_.raise(kNews); }

    Scheduler &scheduler_;
};

int Scheduler::run() {
    if (is_own_work()) return EDEADLK;
    const Delivery delivery(*this);
    if (!delivery.granted()) return EBUSY;
    while (!beacon_.lower(kStop)) {
        if (deliver_one() || (pool_to_help() == &pool_ && run_job_of(vouchers_, pool_))) {
            if (is_stale()) return ESTALE;
            continue;
        }
        const Outlook outlook = watch(Interest::completions);
        if (outlook == Outlook::idle) break;
        if (const int error = outlook == Outlook::pending ? await_news() : 0) return error;
    }
    return 0;
}

// The flag is lowered before the look, and whoever changes the outlook after the look finds the
// interest. So while the outlook is as this returned it, or the flag is up, no news is missed.
Scheduler::Outlook Scheduler::watch(Interest interest) {
    beacon_.lower(kNews);
    const Guard guard(lock_);
    if (!completions_.empty()) return Outlook::completions;
    if (queued_.empty() && running_.empty()) return Outlook::idle;
    interest_ = interest;
    return Outlook::pending;
}

int Scheduler::await_news() {
    const Nanos since = sys::now();
    for (int looks = 0; spinning_pays_; ++looks) {
        if (beacon_.shows(kNews | kStop)) return 0;
        if (looks < kLooksBeforeYield) {
            sys::relax();
        } else if (sys::now() - since < kSpinTime) {
            sys::yield();
        } else {
            break;
        }
    }
    sys::Deadline forever = sys::Deadline::forever();
    const int result = CompletionWait(*this).block(this, forever);
    spinning_pays_ = sys::now() - since < 2 * kSpinTime;
    return result;
}

bool Scheduler::deliver_one() {
    thrmgr_request_t given;
    int status = 0;
    {
        const Guard guard(lock_);
        Request *request = completions_.pop();
        if (request == nullptr) return false;
        given = request->given;
        status = request->status;
        table_.drop_hold(*request);
    }
    call_done(given, status);
    return true;
}

std::size_t Scheduler::poll() {
    const Delivery delivery(*this);
    if (!delivery.granted()) return 0;
    std::size_t waiting = 0;
    {
        const Guard guard(lock_);
        waiting = completions_.size();
    }
    std::size_t delivered = 0;
    while (delivered < waiting && !is_stale() && deliver_one()) ++delivered;
    return delivered;
}

int Scheduler::fd() {
    const Visit visit(*this);
    {
        const Guard guard(lock_);
        if (std::exchange(doorbell_wanted_, true)) return doorbell_.fd();
    }
    update_doorbell();
    return doorbell_.fd();
}

// Called after the first completion joins the queue, and after each delivery. Calls look at the
// queue one at a time, so the last of them leaves the descriptor right. It rings even if it has
// rung before, since an edge-triggered loop has to hear of what a poll left behind.
void Scheduler::update_doorbell() {
    const Guard in_order(doorbell_mutex_);
    bool waiting = false;
    {
        const Guard guard(lock_);
        waiting = !completions_.empty();
    }
    if (waiting) {
        doorbell_.ring();
    } else if (doorbell_rung_) {
        doorbell_.clear();
    }
    doorbell_rung_ = waiting;
}

int Scheduler::destroy() {
    if (is_stale()) {
        abandon_after_fork();
        return 0;
    }
    if (is_own_work()) return EDEADLK;
    const Delivery delivery(*this);
    if (!delivery.granted()) return EBUSY;
    // No voucher is accepted after this, so when the last has ended every request has completed.
    terminate_group(vouchers_);
    if (const int error = wait_for_group(vouchers_, sys::Deadline::forever())) return error;
    while (!is_stale() && deliver_one()) {
    }
    // One of those calls of done may have destroyed the scheduler itself.
    if (!std::exchange(destroyed_, true)) references_.fetch_sub(1, std::memory_order_relaxed);
    return 0;
}

void Scheduler::abandon_after_fork() {
    doorbell_.close();
    // A thread that is gone may have left the records half changed, and then they cannot be freed.
    if (lock_.is_held() || (delivering_here() && std::exchange(destroyed_, true))) return;
    // Only this thread's own calls are still under way.
    references_.store(1 + (delivering_here() ? delivery_depth_ : 0), std::memory_order_relaxed);
    release();
}

} // namespace thrmgr
