// One first-in, first-out lane of jobs, from which a group's jobs can also be taken out of turn.
//
// A lane has no lock of its own. Its tail belongs to whoever holds the queue's tail lock, and its
// head to whoever holds the head lock; each method says which it needs. The two meet only in
// `published_` and `removed_`. Memory comes in segments, and follows the number of queued jobs.
//
// Each grouped job links back to the one its group queued before it, so that a producer writes
// only to the new job. When a group's oldest job is wanted, that chain is turned round, once.
// A job taken out of turn leaves a hole, and holes are squeezed out once they outnumber jobs.
#pragma once

#include <utility>

#include "pool/job.hpp"
#include "sys/vector.hpp"

namespace thrmgr {

struct LaneWaits {
    std::uint64_t count = 0;
    Nanos least = 0;
    Nanos most = 0;
    Nanos mean = 0;
};

class Lane {
public:
    // A segment is 4 KiB, so an unused pool stays small and extend is rare.
    static constexpr Ticket kSegmentJobs = 64;

    explicit Lane(thrmgr_lane_t id) : id_(id) {}
    ~Lane();
    Lane(const Lane &) = delete;
    Lane &operator=(const Lane &) = delete;

    [[nodiscard]] thrmgr_lane_t id() const { return id_; }

    // Tail lock. How many jobs can be pushed before extend is needed.
    [[nodiscard]] std::size_t writable() const { return static_cast<std::size_t>(end_ - write_); }
    [[nodiscard]] std::uint64_t pushed() const { return tail_ - kFirstTicket; }
    [[nodiscard]] Ticket tail() const { return tail_; }

    // Tail lock. As extend, if a segment is ready or the head has left one behind.
    bool advance();

    // Tail lock. The head sees the job after the next publish.
    void push(Job job) {
        // Taking the line early keeps the next lock's fence from waiting for it.
        sys::prefetch_for_write(write_ + kWriteAhead);
        if (job.share != nullptr)
            job.link = std::exchange(job.share->newest[id_], tail_) & kLinkMask;
        *write_++ = job;
        ++tail_;
        pushed_times_ += static_cast<std::uint64_t>(job.queued_at);
    }

    // Tail lock. Pairs with the acquire in refresh, which makes the pushed jobs visible.
    void publish() { published_.store(tail_, std::memory_order_release); }

    // No lock.
    [[nodiscard]] Ticket published() const { return published_.load(std::memory_order_relaxed); }
    [[nodiscard]] std::uint64_t removed() const { return removed_.read(); }

    // Head lock. The head reads the tail's cache line only when it has used up what it knew of.
    // Workers refresh an empty lane for every job of the other, so that must write nothing.
    void refresh() {
        const Ticket published = published_.load(std::memory_order_acquire);
        if (published != known_tail()) known_pushed_ = published - kFirstTicket;
    }
    [[nodiscard]] bool knows_of_job() const { return known_pushed_ != removed(); }
    [[nodiscard]] Ticket known_tail() const { return kFirstTicket + known_pushed_; }
    [[nodiscard]] Ticket head() const { return kFirstTicket + removed() - holes_; }

    // Head lock, and knows_of_job. The job is the caller's to read until it pops it.
    const Job &front() {
        if (read_ == read_end_) [[unlikely]]
            open_window();
        return *read_;
    }
    // As front. Unlike head, it never gives the ticket of a hole.
    Ticket front_ticket() {
        front();
        return head();
    }
    // Head lock, after front.
    void pop() { note_removal(*read_++); }

    // Both locks, as for all below. Makes the lane writable; false if there is no memory.
    bool extend();

    // Sets a segment aside, so that the first extend after unreserve cannot fail.
    bool reserve();
    void unreserve() { --reserved_; }

    // Frees what no job uses, but for some spare segments if told to.
    void trim(bool keep_spares = true);

    // The ticket of the share's oldest queued job, or 0.
    Ticket oldest_of(Share &share);

    // Unchains the share's newest job for take, and returns its ticket. If that job's chain has
    // been turned round, it is oldest_of instead.
    Ticket unchain_newest(Share &share);

    // The first job at or after `from` that is not classic, or 0.
    Ticket next_droppable(Ticket from);

    // Takes a job that is the oldest of its group, or is unchained.
    Job take(Ticket ticket);

    void forget(const Atomic<bool> *still_queued);

    [[nodiscard]] LaneWaits waits(Nanos now);

private:
    // Enough that a queue which swings by 8,192 jobs allocates nothing.
    static constexpr std::size_t kSpareSegments = 128;
    // A lane that has had this many jobs extends by several segments, to leave the head alone.
    static constexpr std::uint64_t kBusyJobs = 4096;
    static constexpr int kBusyStep = 8;
    // Far enough for a cache line to come from a distant core while short jobs go by.
    static constexpr Ticket kWriteAhead = 16;
    static constexpr Ticket kReadAhead = 32;
    static constexpr Ticket kWindowJobs = 8;
    static constexpr Ticket kLinkMask = (Ticket{1} << 62U) - 1;
    // Just short of 2^32, so that any mistake about width shows in the first thousand jobs.
    static constexpr Ticket kFirstTicket = (Ticket{1} << 32U) - 1024;

    __extension__ using TimeSum = unsigned __int128;

    struct alignas(sys::kCacheLine) Segment : sys::Allocated {
        union {
            std::array<Job, kSegmentJobs> jobs;
            Segment *next_spare;
        };
    };

    Segment *&segment(Ticket number) { return directory_[number & (directory_.size() - 1)]; }
    Job &at(Ticket ticket) { return segment(ticket / kSegmentJobs)->jobs[ticket % kSegmentJobs]; }

    void note_removal(const Job &job) {
        if (job.links_forward) job.share->oldest[id_] = job.link;
        if (job.still_queued != nullptr) job.still_queued->store(false, std::memory_order_relaxed);
        removed_times_ += static_cast<std::uint64_t>(job.queued_at);
        removed_.add(1);
    }

    void open_window();
    bool reuse_segments();
    bool add_segment();
    void keep_as_spare(Ticket number);
    bool resize_directory(std::size_t size);
    void squeeze_holes();

    // Written under both locks. The directory is a ring of the segments in [first, end).
    const thrmgr_lane_t id_;
    sys::Vector<Segment *> directory_;

    alignas(sys::kApart) Job *write_ = nullptr;
    Job *end_ = nullptr;
    Ticket tail_ = kFirstTicket;
    TimeSum pushed_times_ = 0;
    Ticket first_segment_ = kFirstTicket / kSegmentJobs;
    Ticket end_segment_ = kFirstTicket / kSegmentJobs;
    bool may_have_holes_ = false; // the tail's view of `holes_`, which only rises under both locks
    Segment *spares_ = nullptr;
    std::size_t spare_count_ = 0;
    std::size_t reserved_ = 0; // so many spares, and as many free places in the directory, remain

    alignas(sys::kApart) Atomic<Ticket> published_{kFirstTicket};

    alignas(sys::kApart) std::uint64_t known_pushed_ = 0;
    std::uint64_t holes_ = 0; // in [head, known_tail)
    // The window: the first few known jobs, where they lie side by side with no hole.
    const Job *read_ = nullptr;
    const Job *read_end_ = nullptr;
    TimeSum removed_times_ = 0;
    sys::Counter removed_;
    Ticket fetched_ = 0; // the jobs before it have been prefetched
};

} // namespace thrmgr
