#include <algorithm>

#include "pool/cancel.hpp"
#include "pool/group_wait.hpp"
#include "scheduler/scheduler.hpp"
#include "sys/spin.hpp"
#include "sys/unwind.hpp"

namespace thrmgr {

namespace {

// About the cost of a sleep and a wake-up, so spinning wastes no more than sleeping would.
constexpr sys::Spin kSpinForNews{
    .pauses_per_look = 1, .looks_before_yield = 64, .time = 20 * sys::kMicrosecond};

// An exception ends the process, as in a job.
void call_done(void (*done)(void *, int), void *arg, int status) {
    if (done != nullptr) sys::call_terminating_on_exception(done, arg, status);
}

} // namespace

// One call that may deliver. It makes its thread the deliverer, unless another thread is.
class Scheduler::Delivery {
public:
    explicit Delivery(Scheduler &scheduler) : visit_(scheduler), scheduler_(scheduler) { claim(); }

    ~Delivery() {
        while (granted_ && !leave()) {
            scheduler_.await_spent_vouchers();
            scheduler_.deliver_last();
        }
    }

    Delivery(const Delivery &) = delete;
    Delivery &operator=(const Delivery &) = delete;

    [[nodiscard]] bool granted() const { return granted_; }

    void claim() {
        if (granted_) return;
        // The acquire pairs with the release below, and hands over the deliverer's own fields.
        const Caller *holder = nullptr;
        granted_ = scheduler_.deliverer_.compare_exchange_strong(holder, &Caller::self(),
                                                                 std::memory_order_acquire) ||
                   holder == &Caller::self();
        if (granted_) ++scheduler_.delivery_depth_;
    }

private:
    void give_up_role() {
        if (--scheduler_.delivery_depth_ == 0)
            scheduler_.deliverer_.store(nullptr, std::memory_order_release);
    }

    // Tells the workers what is left, and gives back what a burst took. False, with nothing
    // changed, if this call has to end an orphan first.
    bool leave() {
        if (scheduler_.is_stale()) { // a done has forked, and this is the child
            give_up_role();
            return true;
        }
        RequestTable::Records surplus;
        bool doorbell_wanted = false;
        {
            const Guard work(scheduler_.work_lock_);
            const bool is_last_call = scheduler_.delivery_depth_ == 1 && !scheduler_.destroyed_;
            if (is_last_call && scheduler_.is_spent_orphan()) return false;
            const Guard intake(scheduler_.intake_lock_);
            surplus = scheduler_.table_.take_surplus();
            scheduler_.deliverer_has_some_ = !scheduler_.completions_.empty();
            doorbell_wanted = scheduler_.doorbell_wanted_;
            give_up_role();
        }
        // The role is free by now, so a poll that was turned away hears of what is left.
        if (doorbell_wanted) scheduler_.update_doorbell();
        return true;
    }

    sys::NoCancel no_cancel_;
    Visit visit_;
    Scheduler &scheduler_;
    bool granted_ = false;
};

// Ends when run has something to do. It sleeps on the beacon, since stop may take no lock.
class Scheduler::CompletionWait final : public Wait {
public:
    explicit CompletionWait(Scheduler &scheduler) : scheduler_(scheduler) {}

private:
    int poll(Nanos & /*poll_again*/) override {
        Pool &pool = scheduler_.pool_;
        const bool helps = pool_to_help() == &pool;
        if (scheduler_.watch() != Outlook::pending || scheduler_.beacon_.shows(kStop)) return 0;
        if (helps) {
            // A voucher that the look below misses is listed after this.
            const Guard guard(scheduler_.intake_lock_);
            scheduler_.helper_waits_ = true;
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
            const Guard guard(scheduler_.work_lock_);
            if (!scheduler_.ended_.empty() || scheduler_.beacon_.shows(kNews | kStop)) return true;
            for (const Running &work : scheduler_.running_) {
                if (graph.is_live(work.thread)) return true;
            }
            scheduler_.fetch_accepted();
            if (scheduler_.queued_.empty()) return scheduler_.running_.empty();
            // A voucher that has left the lane needs no worker: it is about to start, or to be
            // dropped.
            if (!scheduler_.pool_.queue().has_job_of(*scheduler_.share_, false))
                return graph.all_live([this](const Caller &each) { return drops_vouchers(each); });
        }
        return scheduler_.pool_.workforce().can_start_work(graph);
    }

    [[nodiscard]] bool drops_vouchers(const Caller &thread) const {
        const auto is_voucher = [this](const Job &job) { return job.share == scheduler_.share_; };
        for (const Frame *frame = thread.frame; frame != nullptr; frame = frame->outer) {
            if (std::ranges::any_of(frame->dropping, is_voucher)) return true;
        }
        return false;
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
        const Outlook outlook = watch();
        if (outlook == Outlook::idle) break;
        if (const int error = outlook == Outlook::pending ? await_news() : 0) return error;
    }
    return 0;
}

// For a deliverer that has no completion in hand. The flag is lowered before the look, and whoever
// ends a request after the look raises it, so no completion is missed.
Scheduler::Outlook Scheduler::watch() {
    beacon_.lower(kNews);
    const Guard guard(work_lock_);
    if (!ended_.empty()) return Outlook::completions;
    if (queued_.empty() && running_.empty()) {
        const Guard intake(intake_lock_);
        if (accepted_.empty()) return Outlook::idle;
    }
    runner_waits_ = true;
    return Outlook::pending;
}

int Scheduler::await_news() {
    const Nanos since = sys::now();
    const auto has_news = [this] { return beacon_.shows(kNews | kStop); };
    if (spinning_pays_ && (has_news() || kSpinForNews.until(has_news))) return 0;
    sys::Deadline forever = sys::Deadline::forever();
    const int result = CompletionWait(*this).block(this, forever);
    spinning_pays_ = sys::now() - since < 2 * kSpinForNews.time;
    return result;
}

void Scheduler::fetch_ended() {
    RequestList ended;
    {
        const Guard guard(work_lock_);
        std::swap(ended, ended_);
        if (!ended.empty()) deliverer_has_some_ = true;
    }
    completions_.push_all(ended, [](Request & /*request*/) {});
}

bool Scheduler::deliver_one() {
    if (completions_.empty() || priorities_differ_.load(std::memory_order_relaxed)) fetch_ended();
    Request *request = completions_.pop();
    if (request == nullptr) return false;
    const auto done = request->done;
    void *arg = request->arg;
    const int status = request->state == Request::State::cancelled ? ECANCELED : 0;
    {
        const Guard guard(intake_lock_);
        table_.drop_hold(*request);
    }
    call_done(done, arg, status);
    return true;
}

std::size_t Scheduler::poll() {
    const Delivery delivery(*this);
    if (!delivery.granted()) return 0;
    fetch_ended();
    const std::size_t waiting = completions_.size();
    std::size_t delivered = 0;
    while (delivered < waiting && !is_stale() && deliver_one()) ++delivered;
    return delivered;
}

int Scheduler::fd() {
    const Visit visit(*this);
    int error = 0;
    bool is_new = false;
    {
        const Guard in_order(doorbell_mutex_);
        const bool was_open = doorbell_.fd() >= 0;
        error = doorbell_.open(); // the host may have closed it
        const Guard guard(work_lock_);
        is_new = !std::exchange(doorbell_wanted_, true) || !was_open;
    }
    if (is_new) update_doorbell();
    if (error != 0) errno = error;
    return doorbell_.fd();
}

// Called when a completion is the only one, and after each delivery. Calls look one
// at a time, so the last of them leaves the descriptor right. It rings even if it has
// rung before, since an edge-triggered loop has to hear of what a poll left behind.
void Scheduler::update_doorbell() {
    set_doorbell();
    doorbell_.report_loss();
}

void Scheduler::set_doorbell() {
    const Guard in_order(doorbell_mutex_);
    bool waiting = false;
    {
        const Guard guard(work_lock_);
        waiting = has_completions();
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
    deliver_last();
    return 0;
}

void Scheduler::disown() {
    if (destroy() == 0) return;
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDelete): a failed destroy keeps the reference
    Delivery delivery(*this);
    terminate_group(vouchers_);
    {
        const Guard guard(work_lock_);
        orphans_vouchers_ = share_->added.read();
    }
    delivery.claim(); // the thread that was delivering may have left too soon to see that
}

void Scheduler::offer_to_end() { const Delivery delivery(*this); }

// For a deliverer that knows that every request has completed.
void Scheduler::deliver_last() {
    while (!is_stale() && deliver_one()) {
    }
    // One of those calls of done may have destroyed the scheduler itself.
    if (!std::exchange(destroyed_, true)) references_.fetch_sub(1, std::memory_order_relaxed);
}

void Scheduler::abandon_after_fork() {
    doorbell_.close();
    // A thread that is gone may have left the records half changed, and then they cannot be freed.
    const bool is_whole =
        !work_lock_.is_held() && !intake_lock_.is_held() &&
        (delivering_here() || deliverer_.load(std::memory_order_relaxed) == nullptr);
    if (!is_whole || (delivering_here() && std::exchange(destroyed_, true))) return;
    // Only this thread's own calls are still under way.
    references_.store(1 + (delivering_here() ? delivery_depth_ : 0), std::memory_order_relaxed);
    release();
}

} // namespace thrmgr
