#include "pool/worker.hpp"

#include "pool/pool.hpp"
#include "sys/hooks.hpp"
#include "sys/spin.hpp"

namespace thrmgr {

namespace {

// About the cost of a sleep and a wake-up, so spinning wastes no more than sleeping would.
constexpr Nanos kSpinTime = 20 * sys::kMicrosecond;
// After this long the next job is not about to come: it is worth the tail lock to become the
// lookout, and worth a system call to let a producer on this CPU run.
constexpr Nanos kSpinSettles = 1 * sys::kMicrosecond;
constexpr int kPollsPerClockRead = 8;
constexpr int kPollsPerGlance = 16;
// Work that keeps coming only after a yield may be from a producer on this very CPU. The kernel is
// slow to part two threads that never sleep, but looks for an idle CPU at each wake-up.
constexpr int kYieldingSpinsPerSleep = 32;
constexpr int kLeastStreamPauses = 16;
constexpr unsigned kTurnsPerRecall = 16;

} // namespace

void *Worker::thread_main(void *worker) {
    static_cast<Worker *>(worker)->live();
    return nullptr;
}

void Worker::live() {
    const Settings &settings = pool.settings();
    Caller::self().worker = this;
    Caller::self().employer = &pool;
    settings.thread.adopt(sibling);
    sys::name_this_thread(settings.name.view());
    stack.mark_top();
    sys::log(THRMGR_LOG_DEBUG, "pool %s: a worker starts", settings.name.c_str());

    work_shift();
    clock_out(false);
}

void Worker::work_shift() {
    // pthread_exit in a job unwinds to here. Nothing on the way catches, so that a C++ exception
    // terminates the process where it is thrown.
    struct ExitGuard { // NOLINT(cppcoreguidelines-special-member-functions): stays in this scope
        Worker *worker;
        ~ExitGuard() {
            if (worker != nullptr) worker->recover_from_exit();
        }
    } guard{this};
    call_hook(pool.settings().config.on_thread_start);
    pool.workforce().report_for_duty(*this);
    serve();
    guard.worker = nullptr;
}

void Worker::recover_from_exit() noexcept {
    // A task cannot be resumed halfway, so its own unwinding decides whether it is scheduled again.
    pool.queue().recall(stash);
    pool.hand_in(turn);
    clock_out(true);
}

// The stop hook runs while the thread still counts, so that the pool never has more than its limit.
// If work came meanwhile and no other worker can take it, the thread starts over.
void Worker::clock_out(bool exiting) {
    Pool &owner = pool;
    const Settings &settings = owner.settings();
    for (;; work_shift()) {
        // The stop hook may be slow, and the queue must not wait for it.
        is_lookout = false;
        owner.workforce().cover_work();
        call_hook(settings.config.on_thread_stop);
        for (; spare_references != 0; --spare_references) owner.release();
        owner.queue().forget(overflow_queued);
        overflow_queued.store(false, std::memory_order_relaxed);
        if (owner.workforce().leave(*this, exiting)) break;
    }
    Caller::self() = {};
    sys::log(THRMGR_LOG_DEBUG, "pool %s: a worker stops", settings.name.c_str());
    owner.admission().wake_workers();
    owner.unlist_if_deserted();
    sys::after_thread_destructors(finish_exit, this);
}

void Worker::finish_exit(void *worker) {
    auto *self = static_cast<Worker *>(worker);
    Pool &owner = self->pool;
    owner.workforce().finish_exit(*self);
    self->release();
    owner.release();
}

void Worker::call_hook(thrmgr_fn hook) const {
    const sys::NoCancel no_cancel;
    if (hook != nullptr) hook(pool.settings().config.context);
}

// Runs the turn's job and those that follow it in its lane, all in one frame. The turn ends up as
// that of the last, as far as handing it in goes.
template <thrmgr_lane_t kLane>
[[gnu::noinline]] Worker::Spell Worker::run_stream(Nanos now) {
    Queue &queue = pool.queue();
    Frame frame(pool, turn.group, turn.job.name, &activity, now);
    frame.group_to_end = &turn.group;
    frame.holds_place = true;
    Call call = turn.job.call();
    for (std::int64_t jobs = 1;; ++jobs) {
        now = run_timed(call, now);
        if (!turn.has_follower || frame.must_end() || queue.may_have_stashes()) [[unlikely]]
            return {now, jobs};
        activity.rest(now);
        if (!queue.follow<kLane>(turn, frame.group, call)) [[unlikely]]
            return {now, jobs};
        frame.reuse(call.name, now);
        meter.count_job(pool.pace());
    }
}

// `now` is the coarse time, or 0 if it is not known.
[[gnu::always_inline]] inline Worker::Spell Worker::run_turn(Nanos now) {
    Spell spell{.ended = 0, .jobs = 1};
    if (turn.kind == Turn::Kind::job) [[likely]] {
        if (now == 0) now = sys::coarse_now();
        spell = turn.lane == THRMGR_SINGLE ? run_stream<THRMGR_SINGLE>(now)
                                           : run_stream<THRMGR_BULK>(now);
    } else if (turn.task->run()) {
        turn.kind = Turn::Kind::task_again;
    }
    meter.count_job(pool.pace());
    return spell;
}

// Its own stash must not outlast the job. Those of others are recalled now and then, in case their
// owners have blocked while the lanes never run dry.
void Worker::recall_stashes() {
    if (++turns_beside_stashes % kTurnsPerRecall == 0) {
        pool.queue().recall_all();
    } else if (stash.is_open()) {
        pool.queue().recall(stash);
    }
}

// Returns when the worker is to retire.
void Worker::serve() {
    Queue &queue = pool.queue();
    Nanos now = 0;
    for (int streak = 0;;) {
        if (is_at_work()) [[likely]] {
            const Spell spell = run_turn(streak != 0 ? now : 0);
            if (queue.may_have_stashes()) [[unlikely]]
                recall_stashes();
            now = spell.ended;
            streak =
                static_cast<int>(std::min<std::int64_t>(streak + spell.jobs, Pace::kMostPauses));
        }
        const bool took = queue.exchange(turn, true);
        if (turn.ended_in != nullptr) Group::act_on(turn.news, turn.ended_in);
        // The job may block, so somebody else has to watch the queue from now on.
        const bool needs_lookout =
            took && std::exchange(is_lookout, false) && queue.uncover_unless_work();
        if (turn.alarms != 0 || needs_lookout) [[unlikely]] {
            const Nanos before = sys::now();
            pool.raise(turn.alarms);
            if (needs_lookout) pool.workforce().replace_lookout(*this);
            meter.exclude(sys::now() - before);
            now = 0;
        }
        if (!took && !find_work(std::exchange(streak, 0))) return;
    }
}

// A worker that has caught up with a streaming producer stays off its cache lines for a while, so
// that the next look finds a batch rather than one job. The while grows for as long as it is
// filled.
void Worker::let_stream_gather(int streak) {
    stream_pauses = streak >= stream_pauses ? 2 * stream_pauses : 0;
    stream_pauses =
        std::max(kLeastStreamPauses, std::min(stream_pauses, pool.queue().most_pauses(turn.lane)));
    sys::relax(stream_pauses);
}

// Jobs that come one by one may follow so closely that reading the clock would delay them.
bool Worker::glance() {
    const Queue &queue = pool.queue();
    const std::uint64_t exhausted = queue.exhausted_mark();
    for (int polls = 0; queue.arrival_mark() == exhausted; ++polls) {
        if (polls == kPollsPerGlance) return false;
        sys::relax();
    }
    yielding_spins = 0;
    meter.exclude(0);
    return true;
}

// `streak` is how many jobs it has just run in a row.
bool Worker::find_work(int streak) {
    if (streak == 1 && spinning_pays && !has_served_watch && glance()) return true;
    const bool was_streaming = streak > 1;
    const Nanos since = sys::now();
    activity.rest(since);
    if (std::exchange(has_served_watch, false) &&
        pool.service.load(std::memory_order_relaxed)->fetch_events(*this)) {
        return true;
    }
    // Nothing gathers while the producer waits for this very CPU.
    if (was_streaming && yielding_spins == 0 && pool.pace().has_short_jobs())
        let_stream_gather(streak);
    Workforce &workforce = pool.workforce();
    if (spinning_pays && workforce.begin_spinning()) {
        const bool found = spin(since, was_streaming);
        workforce.end_spinning();
        if (found && pool.queue().may_have_stashes()) pool.queue().recall_all();
        if (found) return true;
    }
    pool.admission().wake_first_in_line();
    pool.admission().wake_workers();
    const Nanos work_came_at = workforce.sleep(*this);
    spinning_pays = work_came_at != sys::kNever && work_came_at - since < kSpinTime;
    meter.exclude(sys::now() - since);
    return work_came_at != sys::kNever;
}

bool Worker::spin(Nanos since, bool was_streaming) {
    Queue &queue = pool.queue();
    // With the gate closed or workers in surplus, the marks differ although nothing may start.
    if (queue.gate_owner() != nullptr || pool.workforce().is_shrinking()) return false;
    const std::uint64_t exhausted = queue.exhausted_mark();
    Nanos spent = was_streaming ? sys::now() - since : 0;
    bool settled = false;
    sys::LateSpin late;
    for (int polls = 1; spent < kSpinTime; ++polls) {
        if (queue.arrival_mark() != exhausted) break;
        if (!settled) {
            sys::relax();
        } else if (!late.step()) {
            return false;
        }
        if (!settled && polls % kPollsPerClockRead != 0) continue;
        spent = sys::now() - since;
        if (!settled && spent >= kSpinSettles) {
            settled = true;
            is_lookout = is_lookout || queue.claim_lookout();
        }
    }
    if (spent >= kSpinTime) return false;
    late.note_success();
    yielding_spins = settled ? yielding_spins + 1 : 0;
    if (yielding_spins == kYieldingSpinsPerSleep) {
        yielding_spins = 0;
        spinning_pays = false;
    }
    meter.exclude(spent);
    return true;
}

} // namespace thrmgr
