#include "scheduler/scheduler.hpp"

#include <new>

namespace thrmgr {

int Scheduler::create(Pool &pool, Scheduler *&created) {
    if (pool.queue().state() != Queue::State::open) return ESHUTDOWN;
    auto *scheduler = new (std::nothrow) Scheduler(pool);
    if (scheduler == nullptr) return ENOMEM;
    scheduler->share_ = scheduler->vouchers_.share_in(pool);
    if (const int error = scheduler->share_ != nullptr ? scheduler->doorbell_.open() : ENOMEM) {
        delete scheduler;
        return error;
    }
    scheduler->share_->home = nullptr; // vouchers stay out of stashes, so cancel finds them all
    created = scheduler;
    return 0;
}

int Scheduler::request(const thrmgr_request_t &given, sys::Deadline deadline, std::uint64_t &id) {
    // A closing pool takes grouped jobs from its own jobs, but a request is new work.
    if (Caller::self().frame != nullptr && pool_.queue().state() != Queue::State::open)
        return ESHUTDOWN;
    const Visit visit(*this);
    Request *request = nullptr;
    {
        // The record is held by this call, by its voucher, and by its completion.
        const Guard guard(lock_);
        request = table_.take(*this, 3);
        if (request == nullptr) return ENOMEM;
        request->given = given;
        request->state = Request::State::offered;
        request->stop.store(false, std::memory_order_relaxed);
    }
    // Once the voucher is accepted, done may free the place that the id goes to.
    id = request->id;

    const thrmgr_job_t voucher{run_voucher,   request, drop_voucher, nullptr, nullptr,
                               THRMGR_SINGLE, 0};
    Submission submission{.jobs = {&voucher, 1}, .share = share_};
    const int result = pool_.submit(submission, deadline);

    News news;
    {
        const Guard guard(lock_);
        if (result == 0) {
            queue_if_offered(*request, news);
        } else {
            request->holds = 1;
        }
        table_.drop_hold(*request);
    }
    announce(news);
    if (result != 0) id = 0;
    return result == ECANCELED ? ESHUTDOWN : result; // only destroy terminates the group
}

int Scheduler::cancel(std::uint64_t id) {
    const Visit visit(*this);
    News news;
    Turn withdrawn;
    {
        const Guard guard(lock_);
        Request *request = table_.find(id);
        if (request == nullptr) return ENOENT;
        if (request->state == Request::State::running) {
            // Pairs with the acquire in is_cancelled.
            request->stop.store(true, std::memory_order_release);
            return EBUSY;
        }
        if (request->state != Request::State::queued) return ENOENT;
        queued_.remove(*request);
        complete(*request, ECANCELED, news);
        // Under the lock, or a voucher that found nothing meanwhile would be taken out twice. The
        // newest goes, so that cancelling costs the other requests no turn.
        if (pool_.queue().withdraw_newest(*share_, withdrawn))
            redeem(*static_cast<Request *>(withdrawn.job.arg), news);
    }
    if (withdrawn.kind != Turn::Kind::nothing) pool_.hand_in(withdrawn);
    announce(news);
    return 0;
}

void Scheduler::run_voucher(void *own) {
    // The work ends through pthread_exit too.
    const auto end = [](Request *request) { request->scheduler->end_work(*request); };
    auto &carried = *static_cast<Request *>(own);
    const std::unique_ptr<Request, decltype(end)> request(carried.scheduler->start_best(carried));
    if (!request) return;
    Frame &frame = *Caller::self().frame;
    frame.stop = &request->stop;
    if (request->given.name != nullptr) frame.set_task(nullptr, request->given.name);
    request->given.work(request->given.arg);
}

Request *Scheduler::start_best(Request &own) {
    News news;
    Request *best = nullptr;
    {
        const Guard guard(lock_);
        redeem(own, news);
        best = queued_.pop();
        if (best != nullptr) {
            best->state = Request::State::running;
            best->thread = &Caller::self();
            running_.push_back(*best);
        }
    }
    announce(news);
    return best;
}

void Scheduler::end_work(Request &request) {
    Caller::self().frame->stop = nullptr;
    News news;
    {
        const Guard guard(lock_);
        running_.remove(request);
        complete(request, 0, news);
    }
    announce(news);
}

void Scheduler::drop_voucher(void *own) {
    auto &carried = *static_cast<Request *>(own);
    Scheduler &self = *carried.scheduler;
    News news;
    {
        const Guard guard(self.lock_);
        self.redeem(carried, news);
        if (Request *best = self.queued_.pop()) self.complete(*best, ECANCELED, news);
    }
    self.announce(news);
}

// The requester and the voucher both come here, in either order.
void Scheduler::queue_if_offered(Request &request, News &news) {
    if (request.state != Request::State::offered) return;
    request.state = Request::State::queued;
    queued_.push(request);
    if (interest_ != Interest::queued_work_too) return;
    interest_ = Interest::nothing;
    news.for_runner = true;
}

void Scheduler::redeem(Request &own, News &news) {
    queue_if_offered(own, news);
    table_.drop_hold(own);
}

void Scheduler::complete(Request &request, int status, News &news) {
    request.state = Request::State::ended;
    request.status = status;
    news.for_doorbell = doorbell_wanted_ && completions_.empty();
    completions_.push(request);
    if (std::exchange(interest_, Interest::nothing) != Interest::nothing) news.for_runner = true;
}

void Scheduler::announce(News news) {
    if (news.for_runner) beacon_.raise(kNews);
    if (news.for_doorbell) update_doorbell();
}

} // namespace thrmgr
