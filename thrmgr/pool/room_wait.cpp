#include "pool/room_wait.hpp"

#include <algorithm>

#include "pool/queue_wait.hpp"
#include "queue/pop.hpp"

namespace thrmgr {

namespace {

// How long newcomers may pass the first in line.
constexpr Nanos kPatience = sys::kMillisecond;

bool has_room(const Bounds &bounds) {
    return std::ranges::all_of(
        bounds, [](Capacity *bound) { return bound == nullptr || bound->used() < bound->limit(); });
}

bool has_queued_job(Queues &queues) REQUIRES(queues.head_lock) {
    return queues.slots.used() > queues.running_jobs;
}

} // namespace

// A worker that is too deep to run its own job fails before any other wait on its cycle: a refused
// submit leaves nothing behind, while a failed wait for a group leaves its jobs running.
RoomWait::RoomWait(Engine &engine, Submission &submission, bool can_help)
    : Wait(submission.is_job() && Worker::of(engine) != nullptr ? Rank::has_way_out
                                                                : Rank::ordinary),
      engine_(engine),
      queues_(engine.queues),
      submission_(submission),
      bounds_(bounds_of(queues_, submission)),
      can_help_(can_help),
      places_{Place{bounds_[0], Waiter(flags_)}, Place{bounds_[1], Waiter(flags_)}} {
    for (Place &place : places_) place.waiter.can_help = can_help;
}

RoomWait::~RoomWait() {
    Wakeups wakeups;
    const Guard tail(queues_.tail_lock);
    const Guard head(queues_.head_lock);
    for (Place &place : places_) leave(place, wakeups);
    if (!submission_.is_job()) wake_helpers_of(*submission_.queue, wakeups);
}

void RoomWait::leave(Place &place, Wakeups &wakeups) {
    if (!place.is_in_line) return;
    const bool was_first = place.is_first();
    Capacity &bound = *place.bound;
    bound.line.remove(place.waiter);
    place.is_in_line = false;
    place.reserves_at = 0;
    if (!was_first) return;
    bound.is_reserved = false;
    bound.freed().wake_after(0);
    bound.line.wake_first(wakeups);
}

int RoomWait::poll(Nanos &poll_again) {
    engine_.workers.retry_start(poll_again);
    int result = EAGAIN;
    while (result == EAGAIN && (result = look(poll_again)) == 0)
        result = engine_.push(submission_, Push::Entry::first_in_line);
    const bool is_on_its_own = result == kPending && can_help_ && submission_.is_job() &&
                               !others_can_make_room(engine_, bounds_, is_behind_others_);
    return is_on_its_own ? kMayHelp : result;
}

// Returns 0 if the waiter is first in its lines and there is room.
int RoomWait::look(Nanos &poll_again) {
    const Nanos now = sys::now();
    Wakeups wakeups;
    const AtRest at_rest(queues_);
    if (const int error = refusal(queues_, submission_)) return error;
    bool is_clear = true;
    for (Place &place : places_) {
        if (place.bound == nullptr) continue;
        if (!is_clear) {
            leave(place, wakeups);
            continue;
        }
        is_clear = has_room_in(place, now, poll_again);
        is_behind_others_ = !place.is_first();
    }
    if (is_clear) return 0;
    // A worker further back may have gone to sleep because there was room, which a newcomer took.
    if (!can_help_ && !submission_.is_job() && !is_behind_others_)
        wake_helpers_of(*submission_.queue, wakeups);
    const bool can_run_event = can_help_ && !submission_.is_job() && !has_room(bounds_) &&
                               queues_.dispatcher.may_start(*submission_.queue) &&
                               engine_.caller_may_help();
    return can_run_event ? kMayHelp : kPending;
}

// Only the first in line asks to be woken by the workers. That is when half of what is queued has
// gone: one wake-up then pays for many submits, while the other half keeps the workers busy. Once
// its patience has ended, it is for the first free slot.
bool RoomWait::has_room_in(Place &place, Nanos now, Nanos &poll_again) UNCHECKED_LOCKING {
    Capacity &bound = *place.bound;
    if (!std::exchange(place.is_in_line, true)) bound.line.push_back(place.waiter);
    if (!place.is_first()) return false;
    if (place.reserves_at == 0) place.reserves_at = now + kPatience;
    bound.is_reserved = now >= place.reserves_at;
    if (!bound.is_reserved) poll_again = std::min(poll_again, place.reserves_at);

    const int used = bound.used();
    if (used < bound.limit()) return true;
    const int queued = used - (&bound == &queues_.slots ? queues_.running_jobs : 0);
    const int to_first_slot = used - bound.limit() + 1;
    bound.freed().wake_after(
        static_cast<std::uint32_t>(std::max(to_first_slot, bound.is_reserved ? 0 : queued / 2)));
    return false;
}

// Whatever makes this false wakes a waiting worker: another worker stalling, going idle or leaving,
// a request for exclusive mode, or a thread from outside taking a job.
bool RoomWait::others_can_make_room(Engine &engine, const Bounds &bounds, bool is_behind_others) {
    Queues &queues = engine.queues;
    const ThreadContext &thread = ThreadContext::self();
    const Load counted = thread.worker != nullptr ? thread.worker->counted_as_stalled : Load{};
    Load unable{1 - counted.workers, thread.holds(engine.resources.slots) - counted.slots};
    {
        const AtRest at_rest(queues);
        unable = {unable.workers + queues.stalled.workers, unable.slots + queues.stalled.slots};
        // Room that is there already goes to those ahead in line.
        if ((!is_behind_others && has_room(bounds)) || queues.running_jobs > unable.slots)
            return true;
        if (!has_queued_job(queues) || queues.exclusive_owner() != nullptr) return false;
    }
    const WorkerSet::Counts workers = engine.workers.counts();
    return workers.live > unable.workers || workers.can_grow;
}

bool RoomWait::can_end(Liveness &liveness) {
    int running = 0;
    bool has_queued = false;
    {
        const AtRest at_rest(queues_);
        if (has_room(bounds_) || refusal(queues_, submission_) != 0) return true;
        running = queues_.running_jobs;
        has_queued = has_queued_job(queues_);
    }
    if (!submission_.is_job())
        return can_advance(engine_, *submission_.queue, {.waiter_helps = can_help_}, liveness);
    return (running != 0 && liveness.any_live(engine_.resources.slots, running)) ||
           (has_queued && engine_.can_start_work(liveness));
}

} // namespace thrmgr
