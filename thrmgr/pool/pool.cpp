#include "pool/pool.hpp"

#include <memory>

#include "pool/cancel.hpp"
#include "pool/registry.hpp"
#include "sys/hooks.hpp"

namespace thrmgr {

namespace {

class QuietWait final : public Wait {
public:
    explicit QuietWait(Pool &pool) : pool_(pool) {}

private:
    int poll(Nanos & /*poll_again*/) override {
        if (pool_.queue().watch_quiet(since_)) return 0;
        const bool holds_gate = pool_.queue().gate_owner() == &Caller::self();
        pool_.workforce().retry_start();
        return holds_gate && pool_.queue().has_queued() ? EDEADLK : kPending;
    }

    bool can_end(WaitGraph &graph) override {
        if (std::uint64_t since = since_; pool_.queue().watch_quiet(since)) return true;
        return graph.all_live([this](const Caller &thread) { return thread.is_inside(pool_); }) &&
               (!pool_.queue().has_queued() || pool_.workforce().can_start_work(graph));
    }

    Pool &pool_;
    std::uint64_t since_ = 0;
};

} // namespace

Pool::Pool(Settings &&settings)
    : settings_(std::move(settings)),
      queue_(settings_.config.queue_max, pace_),
      workforce_(*this, 0, settings_.config.max_threads),
      admission_(*this),
      exclusive_(*this) {}

int Pool::create(Settings &&settings, Pool *&created) {
    if (const int error = watch_forks()) return error;
    auto *pool = settings.out_of_memory ? nullptr : new Pool(std::move(settings));
    if (pool == nullptr) return ENOMEM;
    list_pool(*pool);
    const thrmgr_config_t &config = pool->settings_.config;
    if (const int error = pool->workforce_.resize(config.min_threads, config.max_threads)) {
        pool->destroy();
        return error;
    }
    sys::log(THRMGR_LOG_INFO, "pool %s: created", pool->settings_.name.c_str());
    created = pool;
    return 0;
}

int Pool::schedule(Task &task) {
    Queue::Offer how;
    const int result = queue_.offer(task, how);
    return result == kUncovered ? workforce_.offer_and_summon(task, how) : result;
}

int Pool::drain(sys::Deadline deadline) {
    if (Caller::self().is_inside(*this)) return EDEADLK;
    const Reference reference(*this);
    drains_.fetch_add(1, std::memory_order_relaxed);
    if (queue_.gate_owner() == &Caller::self()) {
        queue_.add_unfinished(+1);
        clients_.for_each(&Client::stand_aside);
        end_unfinished();
    }
    const int result = QuietWait(*this).block(&queue_, deadline);
    drains_.fetch_sub(1, std::memory_order_relaxed);
    return result;
}

void Pool::end_unfinished() {
    queue_.add_unfinished(-1);
    Turn nothing;
    hand_in(nothing);
}

void Pool::close(thrmgr_close_t mode) {
    const Reference reference(*this); // a drop may destroy the pool
    queue_.add_unfinished(+1);        // a client may rest with work that this call has yet to drop
    clients_.close(mode);
    if (mode == THRMGR_DISCARD) {
        discard_queued(*this);
        clients_.for_each(&Client::discard);
    } else {
        queue_.close(Queue::State::finishing);
        admission_.wake_all();
        clients_.for_each(&Client::shut_down);
    }
    end_unfinished();
}

void Pool::destroy() {
    close(THRMGR_FINISH);
    exclusive_.end();
    if (drain(sys::Deadline::forever()) == EDEADLK) {
        const Reference reference(*this);
        ending_.store(Ending::awaits_work, std::memory_order_relaxed);
        finish_if_abandoned();
        return;
    }
    workforce_.dismiss();
    admission_.wait_for_visitors();
    workforce_.join_all();
    watchdog_.stop(true);
    unlist();
}

// The head lock orders the flag: it is set before the watch that leads another thread here.
void Pool::finish_if_abandoned() {
    std::uint64_t since = 0;
    if (ending_.load(std::memory_order_relaxed) != Ending::awaits_work ||
        !queue_.watch_quiet(since) || !move_on(Ending::awaits_work, Ending::dismissing)) {
        return;
    }
    const Reference reference(*this);
    watchdog_.stop(false);
    workforce_.dismiss();
    ending_.store(Ending::awaits_last_worker, std::memory_order_relaxed);
    unlist_if_deserted();
}

// The pool stays in the list while its hooks may still run. The census takes the workforce's mutex,
// so either the last worker to leave sees the flag, or whoever set the flag sees that it has left.
void Pool::unlist_if_deserted() {
    if (workforce_.census().live == 0 && move_on(Ending::awaits_last_worker, Ending::unlisting))
        unlist();
}

void Pool::unlist() {
    ending_.store(Ending::over, std::memory_order_release);
    unlist_pool(*this);
    if (Service *events = service.load(std::memory_order_acquire)) events->dismiss();
    sys::log(THRMGR_LOG_INFO, "pool %s: destroyed", settings_.name.c_str());
    release();
}

void Pool::run_nested(Turn &turn) noexcept {
    const sys::NoCancel no_cancel;
    const bool holds_place = turn.kind != Turn::Kind::unqueued_job;
    if (Worker *worker = Caller::self().worker_of(*this)) {
        worker->run(turn.job, turn.group, sys::coarse_now(), holds_place);
    } else {
        const Admission::Guest guest(admission_);
        Frame frame(*this, turn.group, turn.job.name);
        frame.group_to_end = &turn.group;
        frame.holds_place = holds_place;
        turn.job.run(turn.job.arg);
    }
    hand_in(turn);
}

void Pool::hand_in(Turn &turn) {
    queue_.exchange(turn, false);
    if (turn.ended_in != nullptr) Group::act_on(turn.news, turn.ended_in);
    raise(turn.alarms);
}

void Pool::raise(unsigned alarms) {
    if ((alarms & kRoomAlarm) != 0) admission_.wake_first_in_line();
    if ((alarms & kAloneAlarm) != 0) sys::Parking::wake(&exclusive_);
    if ((alarms & kQuietAlarm) != 0) {
        sys::Parking::wake(&queue_);
        finish_if_abandoned();
    }
}

// Only the settings, the thread limits and whether the pool is closed carry over.
void Pool::repair_after_fork() {
    clients_.abandon_after_fork();
    if (Service *events = service.exchange(nullptr, std::memory_order_relaxed))
        events->abandon_after_fork();
    const bool queue_is_whole = queue_.unlock_after_fork();
    const std::int64_t holders =
        workforce_.abandon_after_fork() + (queue_.gate_owner() != nullptr ? 1 : 0);
    const Queue::State state = queue_.state();
    const Workforce::Census limits = workforce_.census();
    references_.fetch_sub(holders, std::memory_order_relaxed);
    watchdog_.abandon_after_fork();
    drains_.store(0, std::memory_order_relaxed);
    if (queue_is_whole) std::destroy_at(&queue_);
    std::construct_at(&queue_, settings_.config.queue_max, pace_, state);
    std::construct_at(&workforce_, *this, limits.min_threads, limits.max_threads);
    std::construct_at(&admission_, *this);
    std::construct_at(&exclusive_, *this);
}

} // namespace thrmgr
