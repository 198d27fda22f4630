#include "pool/admission.hpp"

#include "pool/pool.hpp"
#include "sys/spin.hpp"

namespace thrmgr {

namespace {

// How long newcomers may pass the first in line.
constexpr Nanos kPatience = sys::kMillisecond;
constexpr sys::Spin kSpinForRoom{
    .pauses_per_look = 16, .looks_before_yield = 2, .time = 20 * sys::kMicrosecond};

constexpr int kNobodyMakesRoom = -5;
constexpr int kAwaited = 1 << 30;

// Workers, and the places in the bound that their stacks hold, in one number.
using Load = std::int64_t;
constexpr Load kPlace = Load{2} * THRMGR_THREADS_LIMIT;

Load load_of(const Worker &self) { return 1 + kPlace * Caller::self().places_in(self.pool); }

bool may_nest(Worker &worker) {
    return worker.inline_depth < THRMGR_INLINE_DEPTH_LIMIT && !worker.stack.is_half_used();
}

} // namespace

class Admission::Waiter final : public Wait {
public:
    // `worker` is set if the caller is the pool's own, and will not wait for itself.
    Waiter(Admission &admission, Submission &submission, Worker *worker)
        : admission_(admission),
          queue_(admission.pool_.queue()),
          submission_(submission),
          lane_(submission.lane()),
          worker_(worker) {
        const Guard guard(admission_.mutex_);
        auto &line = admission_.lines_[lane_];
        was_behind_ = !line.empty();
        place_.first.store(!was_behind_, std::memory_order_relaxed);
        if (was_behind_) line.front()->refilled.store(true, std::memory_order_relaxed);
        line.push_back(place_);
        admission_.waiting_.fetch_add(1, std::memory_order_relaxed);
        if (worker_ == nullptr) return;
        admission_.waiting_workers_.push_back(place_);
        admission_.workers_waiting_.fetch_add(1, std::memory_order_relaxed);
    }

    ~Waiter() {
        if (starving_) queue_.end_starving(lane_);
        wake(leave_line());
    }

    Waiter(const Waiter &) = delete;
    Waiter &operator=(const Waiter &) = delete;

    int wait(sys::Deadline &deadline) { return block(&place_, deadline); }

private:
    // Returns who is to be woken.
    Fronts leave_line() {
        const Guard guard(admission_.mutex_);
        auto &line = admission_.lines_[lane_];
        line.remove(place_);
        admission_.waiting_.fetch_sub(1, std::memory_order_relaxed);
        if (worker_ != nullptr) {
            admission_.waiting_workers_.remove(place_);
            admission_.workers_waiting_.fetch_sub(1, std::memory_order_relaxed);
        }
        if (!place_.first.load(std::memory_order_relaxed)) return {};
        Place *next = line.front();
        if (next != nullptr) {
            next->refilled.store(false, std::memory_order_relaxed);
            next->first.store(true, std::memory_order_relaxed);
        }
        // The place that was kept for this one may be the other lane's now.
        return {next, starving_ ? admission_.lines_[1 - lane_].front() : nullptr};
    }

    int poll(Nanos &poll_again) override {
        admission_.pool_.workforce().retry_start();
        const bool first = place_.first.load(std::memory_order_relaxed);
        const int result = first ? poll_as_first(poll_again) : poll_from_behind();
        if (result == kPending && worker_ != nullptr &&
            !admission_.others_can_make_room(*worker_, lane_, !first)) {
            return kNobodyMakesRoom;
        }
        return result;
    }

    int poll_from_behind() {
        const int refusal = queue_.check(submission_);
        return refusal != 0 ? refusal : kPending;
    }

    int poll_as_first(Nanos &poll_again) {
        const Nanos now = sys::now();
        if (starves_at_ == 0) starves_at_ = now + kPatience;
        starving_ = now >= starves_at_;
        if (!starving_) poll_again = std::min(poll_again, starves_at_);

        // The producer ahead has just got in and keeps the workers busy, so a second one would only
        // fight it for the CPU. A worker that runs dry wakes this one early.
        const bool promoted = std::exchange(was_behind_, false);
        if (promoted && now < admission_.pool_.pace().brisk_until()) return poll_from_behind();
        // If it has filled the pool again, this one waits as if it had come then. Otherwise each
        // would take the few places of the moment and wake the next, without end.
        if (promoted && place_.refilled.load(std::memory_order_relaxed) &&
            queue_.watch_room(lane_, Queue::Need::much_room)) {
            return poll_from_behind();
        }
        const Queue::Need need = starving_ ? Queue::Need::starving : Queue::Need::any_room;
        do {
            const int result = admission_.offer(submission_, {.entry = Entry::first_in_line});
            if (result != EAGAIN) return result;
        } while (!queue_.watch_room(lane_, need));
        return kPending;
    }

    bool can_end(WaitGraph &graph) override {
        if (worker_ != nullptr) return true; // at worst it runs the job itself
        Pool &pool = admission_.pool_;
        const Queue::Outlook outlook = queue_.outlook(lane_);
        const auto places = [&](const Caller &thread) { return thread.places_in(pool); };
        return outlook.has_room || graph.any_live(outlook.running, places) ||
               (outlook.has_queued_job && pool.workforce().can_start_work(graph)) || is_refused();
    }

    // Asked from another thread, which a closed pool would refuse even where it admits the waiter.
    bool is_refused() { return queue_.check(submission_) != 0; }

    Admission &admission_;
    Queue &queue_;
    Submission &submission_;
    const thrmgr_lane_t lane_;
    Worker *const worker_;
    Place place_;
    bool was_behind_;
    bool starving_ = false;
    Nanos starves_at_ = 0;
};

int Admission::admit(Submission &submission, sys::Deadline &deadline, int first_try) {
    // A destroy may begin while this thread waits, or as soon as its job has run.
    const Visit visit(pool_);
    const int result = try_admit(submission, deadline, first_try);
    if (result != 0 && result != kWrongKind) refused_.fetch_add(1, std::memory_order_relaxed);
    return result;
}

int Admission::try_admit(Submission &submission, sys::Deadline &deadline, int first_try) {
    int result = first_try;
    if (result == kUncovered) result = pool_.workforce().offer_and_summon(submission, {});
    if (result != EAGAIN || deadline.forbids_waiting()) return result;

    const Caller &caller = Caller::self();
    if (pool_.queue().gate_owner() == &caller) return EDEADLK;
    // A start or stop hook is no job: drain and exclusive mode would not see a job that it ran.
    Worker *own = caller.worker_of(pool_);
    if (own != nullptr && !(deadline.is_forever() && own->is_at_work())) own = nullptr;
    if (own != nullptr && !others_can_make_room(*own, submission.lane()))
        return overflow(submission, *own);

    if (pool_.pace().has_short_jobs())
        result = kSpinForRoom.retry([&] { return offer(submission, {}); });
    if (result != EAGAIN) return result;
    result = Waiter(*this, submission, own).wait(deadline);
    return own != nullptr && result == kNobodyMakesRoom ? overflow(submission, *own) : result;
}

int Admission::offer(Submission &submission, Queue::Offer how) {
    const int result = pool_.queue().offer(submission, how);
    return result == kUncovered ? pool_.workforce().offer_and_summon(submission, how) : result;
}

// A worker that is running a job outside the bound makes no room by ending it, so others do the
// same rather than sleep. But only if all are blocked does one go so far as to exceed the bound.
bool Admission::others_can_make_room(Worker &worker, thrmgr_lane_t lane, bool behind_others) {
    const bool lenient = may_nest(worker);
    const Load unable = (lenient ? stalled_ : blocked_).load(std::memory_order_relaxed) -
                        (lenient ? worker.counted_as_stalled : worker.counted_as_blocked) +
                        load_of(worker);
    const Queue::Outlook outlook = pool_.queue().outlook(lane);
    // Room that is there already goes to those ahead in line.
    if ((outlook.has_room && !behind_others) || outlook.running > unable / kPlace) return true;
    if (!outlook.has_queued_job || pool_.queue().gate_owner() != nullptr) return false;
    const Workforce::Census workers = pool_.workforce().census();
    return workers.live > unable % kPlace || workers.can_grow;
}

int Admission::overflow(Submission &submission, Worker &worker) {
    if (may_nest(worker)) {
        const thrmgr_job_t &source = submission.jobs.front();
        if (const int error = offer(submission, {.entry = Entry::unqueued})) return error;
        const Stall stall(worker, Stall::running_unqueued);
        Turn turn;
        turn.kind = Turn::Kind::unqueued_job;
        turn.group = submission.share != nullptr ? submission.share->group : nullptr;
        turn.job = make_job(source, submission, sys::coarse_now());
        pool_.run_nested(turn);
        return 0;
    }
    if (worker.overflow_queued.exchange(true, std::memory_order_relaxed)) return EDEADLK;
    const int result =
        offer(submission, {.entry = Entry::beyond_bound, .still_queued = &worker.overflow_queued});
    if (result != 0) worker.overflow_queued.store(false, std::memory_order_relaxed);
    return result;
}

// With the mutex let go, since the woken need it. One that has left meanwhile has woken the next.
void Admission::wake(Fronts fronts) {
    for (const Place *place : fronts) {
        if (place != nullptr) sys::Parking::wake(place);
    }
}

void Admission::wake_first_in_line() {
    if (waiting_.load(std::memory_order_relaxed) == 0) return;
    wake([this] {
        const Guard guard(mutex_);
        return Fronts{lines_[0].front(), lines_[1].front()};
    }());
}

void Admission::wake_all() {
    const Guard guard(mutex_);
    for (const auto &line : lines_) {
        for (const Place &place : line) sys::Parking::wake(&place);
    }
}

// One is enough: it runs its job, and so is a worker that may make room again.
void Admission::wake_workers() {
    if (workers_waiting_.load(std::memory_order_relaxed) == 0) return;
    const Guard guard(mutex_);
    if (!waiting_workers_.empty()) sys::Parking::wake(waiting_workers_.back());
}

Admission::Visit::Visit(Pool &pool) : pool_(pool) {
    pool.retain();
    pool.admission().visitors_.fetch_add(1, std::memory_order_relaxed);
}

// The release pairs with the acquire below, so the visit's reads come before the destroy returns.
Admission::Visit::~Visit() {
    Atomic<int> &visitors = pool_.admission().visitors_;
    if (visitors.fetch_sub(1, std::memory_order_release) == kAwaited + 1)
        sys::Parking::wake(&visitors);
    pool_.release();
}

bool Admission::has_visitors() const {
    return visitors_.load(std::memory_order_acquire) % kAwaited != 0;
}

void Admission::wait_for_visitors() {
    visitors_.fetch_add(kAwaited, std::memory_order_relaxed);
    sys::park_until(&visitors_, [this] { return !has_visitors(); });
}

Admission::Stall::Stall(Worker &worker, Cause cause) : worker_(worker), cause_(cause) {
    count(+1);
    if (cause == blocked) worker.pool.admission().wake_workers();
}

Admission::Stall::~Stall() { count(-1); }

void Admission::Stall::count(int step) {
    (cause_ == blocked ? worker_.blocked_depth : worker_.inline_depth) += step;
    const Load load = load_of(worker_);
    const Load as_blocked = worker_.blocked_depth != 0 ? load : 0;
    const Load as_stalled = worker_.blocked_depth + worker_.inline_depth != 0 ? load : 0;
    const Load more_blocked = as_blocked - std::exchange(worker_.counted_as_blocked, as_blocked);
    const Load more_stalled = as_stalled - std::exchange(worker_.counted_as_stalled, as_stalled);
    worker_.pool.admission().add_load(more_blocked, more_stalled);
}

Admission::Guest::Guest(Admission &admission) : admission_(admission) {
    admission.add_load(kPlace, kPlace);
    admission.wake_workers();
}

Admission::Guest::~Guest() { admission_.add_load(-kPlace, -kPlace); }

// Of two workers that stall at once, the later acquires what the earlier released. So it counts the
// earlier as stalled, and finds it in the line if it is there.
void Admission::add_load(Load blocked, Load stalled) {
    blocked_.fetch_add(blocked, std::memory_order_acq_rel);
    stalled_.fetch_add(stalled, std::memory_order_acq_rel);
}

} // namespace thrmgr
