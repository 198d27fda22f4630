#include "scheduler/scheduler.hpp"

namespace thrmgr {

namespace {
// Nothing announces a hand-in. It is a few instructions away, unless its thread was preempted.
constexpr Nanos kHandInLookGap = 20 * sys::kMicrosecond;
} // namespace

int Scheduler::create(Pool &pool, Scheduler *&created) {
    if (pool.queue().state() != Queue::State::open) return ESHUTDOWN;
    auto *vouchers = new Group;
    auto *scheduler = vouchers != nullptr ? new Scheduler(pool, *vouchers) : nullptr;
    if (scheduler == nullptr) {
        delete vouchers;
        return ENOMEM;
    }
    vouchers->keep_pools();
    scheduler->share_ = vouchers->share_in(pool);
    if (const int error = scheduler->share_ != nullptr ? scheduler->doorbell_.open() : ENOMEM) {
        delete scheduler;
        return error;
    }
    scheduler->share_->home = nullptr; // vouchers stay out of stashes, so cancel finds them all
    created = scheduler;
    return 0;
}

Scheduler::~Scheduler() { vouchers_.release(); }

int Scheduler::request(const thrmgr_request_t &given, sys::Deadline deadline, std::uint64_t &id) {
    // A closing pool takes grouped jobs from its own jobs, but a request is new work.
    if (Caller::self().frame != nullptr && pool_.queue().state() != Queue::State::open)
        return ESHUTDOWN;
    Request *request = nullptr;
    {
        const Guard guard(intake_lock_);
        request = new_request(given);
        if (request == nullptr) return ENOMEM;
        // Once the voucher is accepted, done may free the place that the id goes to.
        id = request->id;
        // An offer neither blocks nor runs user code, so the lock can span it and the listing.
        const thrmgr_job_t voucher{run_voucher,   this, drop_voucher, nullptr, nullptr,
                                   THRMGR_SINGLE, 0};
        Submission submission{.jobs = {&voucher, 1}, .share = share_};
        Queue::Offer how;
        if (pool_.queue().offer(submission, how) == 0) [[likely]] {
            list(*request);
            return 0;
        }
        request->holds += 2; // for this call and for the voucher, beside the one for its done
    }
    const int result = submit_unlocked(*request, deadline);
    if (result != 0) id = 0;
    return result == ECANCELED ? ESHUTDOWN : result; // only the end terminates the group
}

Request *Scheduler::new_request(const thrmgr_request_t &given) {
    if (table_.taken() == 0) usual_priority_ = given.priority;
    const bool differed = priorities_differ_.load(std::memory_order_relaxed);
    const bool differ = table_.taken() != 0 && (differed || given.priority != usual_priority_);
    if (differ != differed) priorities_differ_.store(differ, std::memory_order_relaxed);

    Request *request = table_.take(*this);
    if (request == nullptr) return nullptr;
    request->work = given.work;
    request->done = given.done;
    request->arg = given.arg;
    request->name = given.name;
    request->priority = given.priority;
    request->stop.store(false, std::memory_order_relaxed);
    request->listed = false;
    return request;
}

// This submit may block, or run the voucher itself. So the voucher carries its request, and
// whichever of the two comes to the lock first lists it.
int Scheduler::submit_unlocked(Request &request, sys::Deadline deadline) {
    const Visit visit(*this);
    const thrmgr_job_t voucher{[](void *carried) { run_voucher(unload(carried)); },
                               &request,
                               [](void *carried) { drop_voucher(unload(carried)); },
                               nullptr,
                               nullptr,
                               THRMGR_SINGLE,
                               0};
    Submission submission{.jobs = {&voucher, 1}, .share = share_};
    // A done can run before the pool has its voucher's place back. To its caller the work has
    // ended, so a request must not be refused for want of that place.
    if (deadline.forbids_waiting() && !is_own_work()) await_spent_vouchers();
    const int result = pool_.submit(submission, deadline);

    const Guard guard(intake_lock_);
    if (result == 0) {
        list(request);
    } else {
        request.holds = 1;
    }
    table_.drop_hold(request);
    return result;
}

// Waits until they are handed in, but for those on the caller's stack, which must all be spent.
void Scheduler::await_spent_vouchers() {
    const std::uint64_t own = Caller::self().jobs_of(vouchers_);
    std::uint64_t spent = 0;
    {
        const Guard guard(work_lock_);
        spent = spent_;
    }
    // The count of those added is read first, so this never says that too many are handed in.
    const auto are_handed_in = [&] {
        const std::uint64_t added = share_->added.read();
        return added + own >= spent + vouchers_.outstanding();
    };
    while (!are_handed_in()) sys::Parking(&spent).sleep_until(sys::now() + kHandInLookGap);
}

// Turns a voucher's request into its scheduler, which is what a plain voucher carries.
void *Scheduler::unload(void *carried) {
    Request &request = *static_cast<Request *>(carried);
    Scheduler &self = *request.scheduler;
    const Guard guard(self.intake_lock_);
    self.list(request);
    self.table_.drop_hold(request);
    return &self;
}

// The helper is woken under the lock, which done needs: after that the scheduler may be gone.
void Scheduler::list(Request &request) {
    if (std::exchange(request.listed, true)) return;
    accepted_.push_back(request);
    if (std::exchange(helper_waits_, false)) beacon_.raise(kNews);
}

void Scheduler::fetch_accepted() {
    RequestList accepted;
    {
        const Guard guard(intake_lock_);
        std::swap(accepted, accepted_);
    }
    queued_.push_all(accepted, [](Request &request) { request.state = Request::State::queued; });
}

Request *Scheduler::take_best() {
    if (queued_.empty() || priorities_differ_.load(std::memory_order_relaxed)) fetch_accepted();
    return queued_.pop();
}

// One request's time on a worker, which ends through pthread_exit too.
class Scheduler::Work {
public:
    explicit Work(Scheduler &scheduler) : scheduler_(scheduler) {
        const Guard guard(scheduler_.work_lock_);
        request_ = scheduler_.take_best();
        if (request_ == nullptr) {
            ends_orphan_ = scheduler_.spend_voucher();
            return;
        }
        request_->state = Request::State::running;
        scheduler_.running_.push_back(running_);
    }

    ~Work() {
        if (request_ != nullptr) scheduler_.announce(end_request());
        if (ends_orphan_) scheduler_.offer_to_end();
    }

    Work(const Work &) = delete;
    Work &operator=(const Work &) = delete;

    void run() {
        if (request_ == nullptr) return;
        frame_.stop = &request_->stop;
        if (request_->name != nullptr) frame_.set_task(nullptr, request_->name);
        request_->work(request_->arg);
    }

private:
    News end_request() {
        frame_.stop = nullptr;
        const Guard guard(scheduler_.work_lock_);
        scheduler_.running_.remove(running_);
        ends_orphan_ = scheduler_.spend_voucher();
        return scheduler_.end(*request_, Request::State::finished);
    }

    Scheduler &scheduler_;
    Frame &frame_ = *Caller::self().frame; // the voucher's
    Request *request_;
    Running running_;
    bool ends_orphan_ = false;
};

void Scheduler::run_voucher(void *scheduler) { Work(*static_cast<Scheduler *>(scheduler)).run(); }

void Scheduler::drop_voucher(void *scheduler) {
    Scheduler &self = *static_cast<Scheduler *>(scheduler);
    News news;
    bool ends_orphan = false;
    {
        const Guard guard(self.work_lock_);
        ends_orphan = self.spend_voucher();
        if (Request *best = self.take_best()) news = self.end(*best, Request::State::cancelled);
    }
    self.announce(news);
    if (ends_orphan) self.offer_to_end();
}

int Scheduler::cancel(std::uint64_t id) {
    const Visit visit(*this);
    News news;
    Turn withdrawn;
    {
        const Guard guard(work_lock_);
        fetch_accepted();
        Request *request = find_unended(id);
        if (request == nullptr) return ENOENT;
        if (request->state == Request::State::running) {
            request->stop.store(true, std::memory_order_release); // for is_cancelled's acquire
            return EBUSY;
        }
        queued_.remove(*request);
        news = end(*request, Request::State::cancelled);
        // The newest voucher goes, so that cancelling costs the other requests no turn.
        if (pool_.queue().withdraw_newest(*share_, withdrawn)) {
            ++spent_; // not an orphan's last, since an orphan has none in the lane
            if (withdrawn.job.arg != this) unload(withdrawn.job.arg);
        }
    }
    if (withdrawn.kind != Turn::Kind::nothing) pool_.hand_in(withdrawn);
    announce(news);
    return 0;
}

// The work lock keeps such a request from ending, and so its record from being freed.
Request *Scheduler::find_unended(std::uint64_t id) {
    const Guard guard(intake_lock_);
    Request *request = table_.find(id);
    return request != nullptr && request->state <= Request::State::running ? request : nullptr;
}

Scheduler::News Scheduler::end(Request &request, Request::State how) {
    const News news{.for_runner = std::exchange(runner_waits_, false),
                    .for_doorbell = doorbell_wanted_ && !has_completions()};
    request.state = how;
    ended_.push_back(request);
    return news;
}

void Scheduler::announce(News news) {
    if (news.for_runner) beacon_.raise(kNews);
    if (news.for_doorbell) update_doorbell();
}

} // namespace thrmgr
