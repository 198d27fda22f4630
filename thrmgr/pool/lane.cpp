#include "pool/lane.hpp"

#include <algorithm>
#include <bit>

namespace thrmgr {

namespace {
constexpr std::size_t kLeastDirectory = 4;
// A directory shrinks only from above this size, so a swinging queue does not reallocate it.
constexpr std::size_t kSmallDirectory = 256;
} // namespace

Lane::~Lane() {
    while (first_segment_ < end_segment_) keep_as_spare(first_segment_++);
    while (spares_ != nullptr) delete std::exchange(spares_, spares_->next_spare);
}

bool Lane::reserve() {
    if (end_segment_ - first_segment_ + reserved_ == directory_.size() &&
        !resize_directory(std::max(kLeastDirectory, 2 * directory_.size()))) {
        return false;
    }
    if (spare_count_ == reserved_) {
        auto *fresh = new Segment;
        if (fresh == nullptr) return false;
        fresh->next_spare = std::exchange(spares_, fresh);
        ++spare_count_;
    }
    ++reserved_;
    return true;
}

bool Lane::add_segment() {
    if (!reserve()) return false;
    unreserve();
    segment(end_segment_++) = std::exchange(spares_, spares_->next_spare);
    --spare_count_;
    return true;
}

// With no holes the count of removed jobs tells where the head is, and its acquire orders the
// head's reads of those jobs before the writes that follow here.
bool Lane::reuse_segments() {
    if (may_have_holes_) return false;
    const Ticket used_up = (kFirstTicket + removed()) / kSegmentJobs - first_segment_;
    if (used_up < kBusyStep || used_up > kSpareSegments) return false;
    for (Ticket count = 0; count < used_up; ++count)
        segment(end_segment_++) = segment(first_segment_++);
    return true;
}

bool Lane::advance() {
    if (tail_ / kSegmentJobs == end_segment_ && !reuse_segments()) return false;
    write_ = &at(tail_);
    end_ = write_ + kSegmentJobs;
    for (Ticket ahead = 0; ahead < kWriteAhead; ++ahead) sys::prefetch_for_write(write_ + ahead);
    return true;
}

void Lane::open_window() {
    while (holes_ != 0 && at(head()).run == nullptr) --holes_;
    const Ticket first = head();
    const Ticket segment_left = kSegmentJobs - first % kSegmentJobs;
    read_ = &at(first);
    read_end_ =
        read_ + (holes_ != 0 ? 1 : std::min({known_tail() - first, segment_left, kWindowJobs}));
    const Ticket ahead = std::min(known_tail(), first + kReadAhead);
    for (fetched_ = std::max(fetched_, first + 1); fetched_ < ahead; ++fetched_)
        __builtin_prefetch(&at(fetched_));
}

bool Lane::extend() {
    if (advance()) return true;
    trim();
    for (int wanted = pushed() < kBusyJobs ? 1 : kBusyStep; wanted > 0 && add_segment();) --wanted;
    return advance();
}

void Lane::keep_as_spare(Ticket number) {
    Segment *unused = segment(number);
    unused->next_spare = std::exchange(spares_, unused);
    ++spare_count_;
}

void Lane::trim(bool keep_spares) {
    refresh();
    if (2 * holes_ > tail_ - head()) squeeze_holes();
    may_have_holes_ = holes_ != 0;
    while (first_segment_ < head() / kSegmentJobs) keep_as_spare(first_segment_++);
    while (!keep_spares && end_segment_ > (tail_ + writable()) / kSegmentJobs)
        keep_as_spare(--end_segment_);
    for (; spare_count_ > (keep_spares ? kSpareSegments : 0) + reserved_; --spare_count_)
        delete std::exchange(spares_, spares_->next_spare);

    const std::size_t fitting = std::bit_ceil(2 * (end_segment_ - first_segment_ + reserved_));
    if (directory_.size() > std::max(kSmallDirectory, 2 * fitting)) {
        resize_directory(std::max(kSmallDirectory, fitting));
    }
}

bool Lane::resize_directory(std::size_t size) {
    sys::Vector<Segment *> resized;
    if (!resized.resize(size)) return false;
    for (Ticket number = first_segment_; number < end_segment_; ++number) {
        resized[number & (size - 1)] = segment(number);
    }
    directory_ = std::move(resized);
    return true;
}

// Slides the jobs toward the tail, which changes their tickets, and so makes their chains anew.
void Lane::squeeze_holes() {
    Ticket first = tail_;
    for (Ticket ticket = tail_; ticket-- > head();) {
        const Job &job = at(ticket);
        if (job.run == nullptr) continue;
        if (job.share != nullptr) job.share->newest[id_] = job.share->oldest[id_] = 0;
        at(--first) = job;
    }
    holes_ = 0;
    read_end_ = read_;
    for (Ticket ticket = head(); ticket < tail_; ++ticket) {
        Job &job = at(ticket);
        if (job.share == nullptr) continue;
        job.link = std::exchange(job.share->newest[id_], ticket) & kLinkMask;
        job.links_forward = 0;
    }
}

Ticket Lane::oldest_of(Share &share) {
    Ticket &oldest = share.oldest[id_];
    if (oldest != 0) return oldest;
    // A group's jobs leave oldest first, so the chain ends at the first one that is gone.
    Ticket ticket = std::exchange(share.newest[id_], 0);
    while (ticket >= head() && at(ticket).run != nullptr) {
        Job &job = at(ticket);
        const Ticket older = job.link;
        job.link = std::exchange(oldest, ticket) & kLinkMask;
        job.links_forward = 1;
        ticket = older;
    }
    return oldest;
}

Ticket Lane::unchain_newest(Share &share) {
    Ticket &newest = share.newest[id_];
    if (newest < head() || at(newest).run == nullptr) return oldest_of(share);
    return std::exchange(newest, Ticket{at(newest).link});
}

Ticket Lane::next_droppable(Ticket from) {
    for (Ticket ticket = std::max(from, head()); ticket < tail_; ++ticket) {
        if (at(ticket).run != nullptr && !at(ticket).classic) return ticket;
    }
    return 0;
}

Job Lane::take(Ticket ticket) {
    refresh();
    const Job job = at(ticket);
    at(ticket).run = nullptr;
    ++holes_;
    read_end_ = read_;
    may_have_holes_ = true;
    // Squeezing may give the ticket to another job.
    if (job.share != nullptr && job.share->newest[id_] == ticket) job.share->newest[id_] = 0;
    note_removal(job);
    return job;
}

void Lane::forget(const Atomic<bool> *still_queued) {
    for (Ticket ticket = head(); ticket < tail_; ++ticket) {
        if (at(ticket).still_queued == still_queued) at(ticket).still_queued = nullptr;
    }
}

LaneWaits Lane::waits(Nanos now) {
    const std::uint64_t count = pushed() - removed();
    if (count == 0) return {};
    Ticket first = head();
    Ticket last = tail_ - 1;
    while (at(first).run == nullptr) ++first;
    while (at(last).run == nullptr) --last;
    // A job from a stash is older than its place in the lane, so the ends may not be the extremes.
    const Nanos mean = now - static_cast<Nanos>((pushed_times_ - removed_times_) / count);
    return {count, std::min(mean, now - at(last).queued_at),
            std::max(mean, now - at(first).queued_at), mean};
}

} // namespace thrmgr
