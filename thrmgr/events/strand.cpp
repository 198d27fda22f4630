// A strand's life, and what adds work to it or takes work out.
#include "events/strand.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>

#include "events/reactor.hpp"

namespace thrmgr {

namespace {

// A backlog starts with this many slots, and grows by this factor.
constexpr std::uint32_t kGrowth = 4;
constexpr std::uint32_t kLeastBacklog = 8;

} // namespace

// With malloc's own word and a name of 15 bytes, that makes 256.
static_assert(sizeof(Strand) <= 232);

Strand::Strand(Pool &pool, const thrmgr_strand_config_t &config)
    : pool_(pool),
      quantum_(config.quantum),
      named_(config.name != nullptr),
      limit_(static_cast<std::uint32_t>(config.queue_max)) {}

int Strand::create(Pool &pool, const thrmgr_strand_config_t &config, Strand *&created) {
    const char *name = config.name != nullptr ? config.name : "";
    const std::size_t length = strnlen(name, THRMGR_COMMAND_LIMIT);
    auto *memory = static_cast<char *>(sys::allocate(sizeof(Strand) + length + 1));
    if (memory == nullptr) return ENOMEM;
    *std::copy_n(name, length, memory + sizeof(Strand)) = '\0';
    auto *strand = new (memory) Strand(pool, config);
    if (!pool.clients().add(*strand)) {
        strand->~Strand();
        sys::deallocate(memory);
        return ESHUTDOWN;
    }
    created = strand;
    return 0;
}

void Strand::retain() {
    references_.fetch_add(1, std::memory_order_relaxed);
    hold();
}

// The last call acquires the others, so the handlers see what every owner wrote.
void Strand::release() {
    if (references_.fetch_sub(1, std::memory_order_acq_rel) == 1) shut_down();
    let_go(); // NOLINT(clang-analyzer-cplusplus.NewDelete): it does not count holds
}

bool Strand::try_hold() {
    std::uint32_t holds = holds_.load(std::memory_order_relaxed);
    while (holds != 0 &&
           !holds_.compare_exchange_weak(holds, holds + 1, std::memory_order_relaxed)) {
    }
    return holds != 0;
}

// Each call is acquired by the last, so every use comes before the free.
void Strand::let_go() {
    if (holds_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
    pool_->clients().remove(*this);
    this->~Strand();
    sys::deallocate(this);
}

int Strand::ensure_scheduled(Queue::Offer &how) {
    if (scheduled_) return 0;
    const int result = pool_->queue().offer(*this, how);
    scheduled_ = result == 0;
    return result;
}

// A drain does not wait for a task that is excused. It is excused only while it is scheduled and
// all its work is callbacks that no drain awaits, and never after shutdown, so destroy waits for
// everything. Being wrong the other way only makes a drain wait for one more callback.
void Strand::excuse(bool excused) {
    if (excused == excused_) return;
    excused_ = excused;
    pool_->queue().add_unfinished(excused ? -1 : +1);
    if (excused && pool_->is_being_drained()) sys::Parking::wake(&pool_->queue());
}

int Strand::submit(const Event &event, sys::Deadline deadline) {
    const int result = offer(event, false);
    if (result != EAGAIN || deadline.forbids_waiting()) [[likely]]
        return result;
    return wait_for_room(event, deadline);
}

int Strand::offer(const Event &event, bool first_in_line) {
    return with_worker([&](Queue::Offer &how) {
        const Guard guard(tail_lock_);
        return push(event, starving_ && !first_in_line ? limit_ - 1 : limit_, how);
    });
}

int Strand::push(const Event &event, std::uint32_t bound, Queue::Offer &how) {
    if (shut_) return ESHUTDOWN;
    const std::uint32_t position = tail_.position();
    if (position - tail_.seen() >= std::min(bound, tail_.capacity())) {
        if (const int error = make_slot(bound)) return error;
    }
    if (const int error = ensure_scheduled(how)) return error;
    if (excused_) [[unlikely]]
        excuse(false);
    tail_.slot(position) = event;
    tail_.advance();
    return 0;
}

int Strand::make_slot(std::uint32_t bound) {
    tail_.look_at(head_);
    const std::uint32_t backlog = tail_.position() - tail_.seen();
    if (backlog >= bound) return EAGAIN;
    if (backlog < tail_.capacity()) return 0;

    const std::uint32_t capacity =
        std::min(std::max(backlog * kGrowth, kLeastBacklog), std::bit_ceil(bound));
    auto *slots = static_cast<Event *>(sys::allocate(capacity * sizeof(Event)));
    if (slots == nullptr) return ENOMEM;
    const Guard guard(head_lock_);
    for (std::uint32_t position = head_.position(); position != tail_.position(); ++position) {
        slots[position & (capacity - 1)] = head_.slot(position);
    }
    use_slots(slots, capacity);
    return 0;
}

void Strand::use_slots(Event *slots, std::uint32_t capacity) {
    if (head_.slots() != &only_slot_) sys::deallocate(head_.slots());
    head_.use(slots, capacity);
    tail_.use(slots, capacity);
}

std::size_t Strand::purge(thrmgr_fn fn, void *arg) {
    hold(); // a drop may release the caller's reference
    std::size_t total = 0;
    for (bool more = true; more;) {
        Doomed doomed;
        {
            const Guard tail(tail_lock_);
            const Guard head(head_lock_);
            const std::size_t count = take_out(fn, arg, doomed);
            if (count == 0) break;
            total += count;
            ++droppers_;
            pool_->queue().add_unfinished(+1);
        }
        wake_first_in_line();
        drop(doomed.jobs());
        more = doomed.overflowed();
    }
    let_go();
    return total;
}

// Closes the gaps toward the head, and keeps each queued source before the event that followed it.
std::size_t Strand::take_out(thrmgr_fn fn, void *arg, Doomed &doomed) {
    const std::uint32_t end = tail_.position();
    std::uint32_t kept = head_.position();
    Source *source = due_.front();
    for (std::uint32_t position = kept;; ++position) {
        for (; source != nullptr && source->ticket_ == position; source = source->due_links_.next) {
            source->ticket_ = kept;
        }
        if (position == end) break;
        const Event event = head_.slot(position);
        const bool matches =
            (fn == nullptr || fn == event.run) && (arg == nullptr || arg == event.arg);
        if (!matches || (event.drop != nullptr && (doomed.overflowed() || !doomed.make_room()))) {
            head_.slot(kept++) = event;
        } else if (event.drop != nullptr) {
            Job job{};
            job.arg = event.arg;
            job.drop = event.drop;
            job.name = event.name;
            doomed.add(job);
        }
    }
    tail_.move_to(kept);
    head_.look_at(tail_);
    return end - kept;
}

// Until it is done, a drain waits for this call, and the handlers do not free what a drop needs.
void Strand::drop(std::span<const Job> events) noexcept {
    const sys::NoCancel no_cancel;
    for (const Job &event : events) {
        Frame frame(*pool_, nullptr, event.name);
        frame.dropping = {&event, 1};
        event.drop(event.arg);
    }
    {
        const Guard guard(head_lock_);
        --droppers_;
    }
    resume();
    pool_->end_unfinished();
}

void Strand::discard() { purge(nullptr, nullptr); }

int Strand::on_shutdown(thrmgr_fn fn, void *arg) {
    std::unique_ptr<Handler> handler(new Handler{{}, fn, arg, nullptr});
    if (handler == nullptr) return ENOMEM;
    const Guard tail(tail_lock_);
    if (shut_) return ESHUTDOWN;
    const Guard head(head_lock_);
    handler->next = handlers_;
    handlers_ = handler.release();
    return 0;
}

// The handlers count as unfinished from the moment that a second caller, such as a destroy, would
// find nothing left to do here.
void Strand::shut_down() {
    {
        const Guard tail(tail_lock_);
        if (shut_) return;
        shut_ = true;
        hold(); // a handler may release the caller's reference
        pool_->queue().add_unfinished(+1);
        excuse(false);
        for (const Place &place : line_) sys::Parking::wake(&place);
        for (Source &source : sources_) end(source);
        const Guard head(head_lock_);
        ending_ = true;
    }
    resume();
    pool_->end_unfinished();
    let_go();
}

// The caller holds the strand. Scheduling fails only with no worker alive, so the work is then the
// handlers alone, which must not be lost.
void Strand::resume() {
    bool over = false;
    const int error = with_worker([&](Queue::Offer &how) {
        const Guard tail(tail_lock_);
        const Guard head(head_lock_);
        if (runner_ != nullptr || scheduled_) return 0;
        if (has_work()) return ensure_scheduled(how);
        over = come_to_rest();
        return 0;
    });
    if (error != 0 && claim()) run_here(false);
    if (over) holds_.fetch_sub(1, std::memory_order_release);
}

int Strand::attach(Source &source, Nanos alarm) {
    const Guard guard(tail_lock_);
    if (shut_) return ESHUTDOWN;
    if (!source.reactor_->enrol(source, alarm)) return Reactor::kNotRunning;
    if (sources_.empty()) retain();
    sources_.push_back(source);
    return 0;
}

// A drain waits for the callbacks that were queued before it, and so ends however busy they are.
int Strand::post(Source &source) {
    const bool awaited = source.is_drainable() && !pool_->is_being_drained();
    return with_worker([&](Queue::Offer &how) {
        const Guard tail(tail_lock_);
        const Guard head(head_lock_);
        if (source.ended_ || source.queued_) return 0;
        const bool was_idle = !scheduled_ && runner_ == nullptr;
        if (const int error = ensure_scheduled(how)) return error;
        if (awaited || was_idle) excuse(!awaited);
        source.queued_ = source.was_posted_ = true;
        source.awaited_ = awaited;
        source.ticket_ = tail_.position();
        due_.push_back(source);
        awaited_due_ += awaited ? 1 : 0;
        return 0;
    });
}

// Most timers are time-outs that end without ever having been posted, and so need no head lock.
[[gnu::always_inline]] inline bool Strand::end(Source &source) {
    const auto withdraw = [&source] {
        if (source.ended_) return;
        source.on_end();
        source.reactor_->withdraw(source);
    };
    if (!source.was_posted_) {
        withdraw();
        return false;
    }
    const Guard guard(head_lock_);
    if (std::exchange(source.queued_, false)) {
        due_.remove(source);
        awaited_due_ -= source.awaited_ ? 1 : 0;
    }
    withdraw();
    return source.running_;
}

Strand::Parting Strand::abandon(Source &source) {
    const Guard guard(tail_lock_);
    sources_.prefetch_neighbours(source);
    const bool is_running = end(source);
    sources_.remove(source);
    // A callback may have let go by now, but the caller is still to wait for it here.
    source.holds_strand_ = is_running || !source.has_one_hold();
    if (source.holds_strand_) hold();
    return {is_running, sources_.empty()};
}

} // namespace thrmgr
