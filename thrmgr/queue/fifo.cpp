#include "queue/fifo.hpp"

#include <algorithm>
#include <bit>

namespace thrmgr {

namespace {
constexpr std::size_t kLeastDirectory = 4;
// A directory shrinks only from above this size, so a swinging queue does not reallocate it.
constexpr std::size_t kSmallDirectory = 256;
// Enough that a queue which swings by 8,192 jobs allocates nothing.
constexpr std::size_t kSpareSegments = 128;
// A fifo that has had this many jobs extends by several segments, to leave the head lock alone.
constexpr std::uint64_t kBusyJobs = 4096;
constexpr int kBusyStep = 8;
// Bounds the time for which one trim holds the locks.
constexpr int kSegmentsPerTrim = 64;
} // namespace

Fifo::~Fifo() {
    while (first_segment_ < end_segment_) keep_as_spare(first_segment_++);
    while (spares_ != nullptr) delete std::exchange(spares_, spares_->next_spare);
}

bool Fifo::add_segment() {
    if (end_segment_ - first_segment_ == directory_.size() &&
        !resize_directory(std::max(kLeastDirectory, 2 * directory_.size()))) {
        return false;
    }
    Segment *added = spares_;
    if (added != nullptr) {
        spares_ = added->next_spare;
        --spare_count_;
    } else if ((added = new Segment) == nullptr) {
        return false;
    }
    segment(end_segment_++) = added;
    return true;
}

bool Fifo::advance() {
    if (tail_ / kSegmentSlots == end_segment_) return false;
    write_ = &at(tail_);
    end_ = write_ + kSegmentSlots;
    return true;
}

bool Fifo::extend() {
    trim(true);
    for (int wanted = tail_ - kFirstTicket < kBusyJobs ? 1 : kBusyStep;
         wanted > 0 && add_segment();)
        --wanted;
    return advance();
}

void Fifo::keep_as_spare(Ticket number) {
    Segment *unused = segment(number);
    unused->next_spare = std::exchange(spares_, unused);
    ++spare_count_;
}

bool Fifo::trim(bool keep_spares) {
    if (size() == 0) head_ = tail_;
    if (2 * known_jobs_ < tail_ - head_) squeeze_holes();
    for (int left = kSegmentsPerTrim; left > 0 && first_segment_ < head_ / kSegmentSlots; --left)
        keep_as_spare(first_segment_++);
    while (!keep_spares && end_segment_ > (tail_ + writable()) / kSegmentSlots)
        keep_as_spare(--end_segment_);
    for (; spare_count_ > (keep_spares ? kSpareSegments : 0); --spare_count_)
        delete std::exchange(spares_, spares_->next_spare);
    if (first_segment_ < head_ / kSegmentSlots) return true;

    const std::size_t fitting = std::bit_ceil(2 * (end_segment_ - first_segment_));
    if (directory_.size() > std::max(kSmallDirectory, 2 * fitting))
        resize_directory(std::max(kSmallDirectory, fitting));
    return false;
}

bool Fifo::resize_directory(std::size_t size) {
    sys::Vector<Segment *> resized;
    if (!resized.resize(size)) return false;
    for (Ticket number = first_segment_; number < end_segment_; ++number)
        resized[number & (size - 1)] = segment(number);
    directory_ = std::move(resized);
    return true;
}

// Slides the jobs toward the tail, which changes their tickets, and so makes their chains anew.
void Fifo::squeeze_holes() {
    Ticket first = tail_;
    for (Ticket ticket = tail_; ticket-- > head_;) {
        const Slot &slot = at(ticket);
        if (slot.job.run == nullptr) continue;
        if (slot.job.membership != nullptr)
            chains_of(slot.job).newest[lane_] = chains_of(slot.job).oldest[lane_] = 0;
        at(--first) = slot;
    }
    head_ = first;
    for (Ticket ticket = head_; ticket < tail_; ++ticket) {
        Slot &slot = at(ticket);
        if (slot.job.membership == nullptr) continue;
        slot.link = std::exchange(chains_of(slot.job).newest[lane_], ticket);
        slot.links_forward = false;
    }
}

Ticket Fifo::oldest_of(ChainedMembership &chains) {
    Ticket &oldest = chains.oldest[lane_];
    if (oldest != 0) return oldest;
    // A group's jobs leave oldest first, so the chain ends at the first one that is gone.
    Ticket ticket = std::exchange(chains.newest[lane_], 0);
    while (ticket >= head_ && at(ticket).job.run != nullptr) {
        Slot &slot = at(ticket);
        const Ticket older = slot.link;
        slot.link = std::exchange(oldest, ticket);
        slot.links_forward = true;
        ticket = older;
    }
    return oldest;
}

bool Fifo::find_droppable(Ticket &from, std::size_t &most) {
    for (from = std::max(from, head_); from < tail_; ++from) {
        if (most == 0) return false;
        --most;
        if (at(from).job.run != nullptr && !at(from).classic) return true;
    }
    from = 0;
    return false;
}

Job Fifo::take(Ticket ticket) {
    refresh();
    Slot &slot = at(ticket);
    const Job job = slot.job;
    // Squeezing may give the ticket to another job.
    if (job.membership != nullptr && chains_of(job).newest[lane_] == ticket)
        chains_of(job).newest[lane_] = 0;
    note_removal(slot);
    slot.job.run = nullptr;
    if (ticket == head_) ++head_;
    return job;
}

QueueTimes Fifo::times() {
    if (size() == 0) return {};
    Ticket first = head_;
    Ticket last = tail_ - 1;
    while (at(first).job.run == nullptr) ++first;
    while (at(last).job.run == nullptr) --last;
    return {known_jobs_, pushed_times_ - removed_times_, at(first).job.queued_at,
            at(last).job.queued_at};
}

} // namespace thrmgr
