// A lane's jobs in order of arrival. A group's jobs can also be taken out of turn.
//
// It has no lock of its own. Its tail belongs to whoever holds the pool's tail lock, and its head
// to whoever holds the head lock; each method says which it needs. The two meet only in
// `published_`. Memory comes in segments, and follows the number of queued jobs.
//
// Each grouped job links back to the one that its group queued before it, so that a producer writes
// only to the new job. When a group's oldest job is wanted, that chain is reversed, once. A job
// taken out of turn leaves a hole, and holes are squeezed out once they outnumber the jobs.
#pragma once

#include <utility>

#include "job/job.hpp"
#include "sys/vector.hpp"

namespace thrmgr {

// A position in a Fifo. Tickets only rise, and 0 is none.
using Ticket = std::uint64_t;

// The ends of a group's chains through a pool's lanes. Every Job's membership is one of these.
struct ChainedMembership : Membership {
    // Workers read the fields above for each job, and producers write those below.
    std::array<char, sys::kCacheLine> gap; // NOLINT(cppcoreguidelines-pro-type-member-init)

    PerLane<Ticket> newest{}; // under the tail lock
    PerLane<Ticket> oldest{}; // under the head lock; set only once the chain is reversed
};

// The times at which some jobs were queued.
struct QueueTimes {
    __extension__ using Sum = unsigned __int128;

    std::uint64_t count = 0;
    Sum sum = 0;
    Nanos oldest = sys::kNever;
    Nanos newest = 0;
};

class Fifo {
public:
    explicit Fifo(thrmgr_lane_t lane) : lane_(lane) {}
    ~Fifo();
    Fifo(const Fifo &) = delete;
    Fifo &operator=(const Fifo &) = delete;

    // ---- Tail lock

    // How many jobs can be pushed before advance or extend is needed.
    [[nodiscard]] std::size_t writable() const { return static_cast<std::size_t>(end_ - write_); }
    // Makes the fifo writable, if it has a segment ready.
    bool advance();

    // The head sees the job after the next publish.
    void push(const Job &job, bool classic) {
        const Ticket older =
            job.membership != nullptr ? std::exchange(chains_of(job).newest[lane_], tail_) : 0;
        *write_++ = {job, older, false, classic};
        ++tail_;
        pushed_times_ += static_cast<std::uint64_t>(job.queued_at);
    }

    // Pairs with the acquire in refresh, which makes the pushed jobs visible.
    void publish() { published_.store(tail_, std::memory_order_release); }

    // ---- No lock

    [[nodiscard]] Ticket published() const { return published_.load(std::memory_order_relaxed); }

    // ---- Head lock

    // The head reads the tail's cache line only when it has used up what it knew of.
    [[nodiscard]] bool has_job() {
        if (known_jobs_ == 0) refresh();
        return known_jobs_ != 0;
    }
    [[nodiscard]] std::uint64_t size() {
        refresh();
        return known_jobs_;
    }
    [[nodiscard]] Ticket known_tail() const { return known_tail_; }

    // After has_job. The job is the caller's to read until it lets go of the lock.
    [[gnu::always_inline]] const Job &pop() {
        while (at(head_).job.run == nullptr) [[unlikely]]++ head_;
        const Slot &slot = at(head_++);
        note_removal(slot);
        return slot.job;
    }

    // ---- Both locks

    // Makes the fifo writable. False if there is no memory.
    bool extend();

    // Frees some of the memory that no job uses. True if there is more to free.
    bool trim(bool keep_spares);

    // The ticket of the group's oldest job here, or 0.
    Ticket oldest_of(ChainedMembership &chains);

    // Searches at most `most` slots from `from` on for a job that is not classic. If there is one,
    // returns true with `from` at it. Otherwise `from` is where to go on, or 0 at the end.
    bool find_droppable(Ticket &from, std::size_t &most);

    // Takes a job that is the oldest of its group, or has none.
    Job take(Ticket ticket);

    [[nodiscard]] QueueTimes times();

private:
    // A segment is 4 KiB, so an unused pool stays small and extend is rare.
    static constexpr Ticket kSegmentSlots = 64;
    // Just short of 2^32, so that any mistake about width shows in the first thousand jobs.
    static constexpr Ticket kFirstTicket = (Ticket{1} << 32U) - 1024;

    // One cache line, so that neighbours never share one.
    struct alignas(sys::kCacheLine) Slot {
        Job job;     // its `run` is null in a hole
        Ticket link; // the next job along its group's chain
        bool links_forward;
        bool classic;
    };
    static_assert(sizeof(Slot) == sys::kCacheLine);

    struct Segment : sys::Allocated {
        union {
            std::array<Slot, kSegmentSlots> slots;
            Segment *next_spare;
        };
    };

    static ChainedMembership &chains_of(const Job &job) {
        return *static_cast<ChainedMembership *>(job.membership);
    }
    Segment *&segment(Ticket number) { return directory_[number & (directory_.size() - 1)]; }
    Slot &at(Ticket ticket) {
        return segment(ticket / kSegmentSlots)->slots[ticket % kSegmentSlots];
    }

    // Workers refresh an empty lane for every job of the other, so that must write nothing.
    void refresh() {
        const Ticket published = published_.load(std::memory_order_acquire);
        if (published != known_tail_)
            known_jobs_ += published - std::exchange(known_tail_, published);
    }

    void note_removal(const Slot &slot) {
        if (slot.links_forward && slot.job.membership != nullptr) [[unlikely]]
            chains_of(slot.job).oldest[lane_] = slot.link;
        removed_times_ += static_cast<std::uint64_t>(slot.job.queued_at);
        --known_jobs_;
    }

    bool add_segment();
    void keep_as_spare(Ticket number);
    bool resize_directory(std::size_t size);
    void squeeze_holes();

    // Written under both locks. The directory is a ring of the segments in [first, end).
    const thrmgr_lane_t lane_;
    sys::Vector<Segment *> directory_;
    Ticket first_segment_ = kFirstTicket / kSegmentSlots;
    Ticket end_segment_ = kFirstTicket / kSegmentSlots;

    alignas(sys::kApart) Slot *write_ = nullptr;
    Slot *end_ = nullptr;
    Ticket tail_ = kFirstTicket;
    QueueTimes::Sum pushed_times_ = 0;
    Segment *spares_ = nullptr;
    std::size_t spare_count_ = 0;

    alignas(sys::kApart) Atomic<Ticket> published_{kFirstTicket};

    alignas(sys::kApart) Ticket head_ = kFirstTicket;
    Ticket known_tail_ = kFirstTicket;
    std::uint64_t known_jobs_ = 0; // in [head, known_tail); the rest are holes
    QueueTimes::Sum removed_times_ = 0;
};

} // namespace thrmgr
