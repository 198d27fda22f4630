// A worker's private corner of the single lane, for jobs that it forks and then waits for. They
// go in and out without touching a cache line that another thread uses.
//
// The queue lends a stash some places in the bound, and reserves lane memory for as many jobs.
// Whoever needs the true state of the queue recalls the stashes first, which moves their jobs to
// the lane and closes them. So nothing but the queue and the owner knows that stashes exist.
// The lock nests inside the queue's two, and a group's nests inside it.
#pragma once

#include "pool/group.hpp"
#include "pool/lane.hpp"

namespace thrmgr {

class Stash {
public:
    static constexpr int kCapacity = Lane::kSegmentJobs;

    // What a recalled stash owes the queue's counts.
    struct Account {
        int unused;
        int running;
        std::uint64_t completed;
    };

    // The owner's job in hand.
    struct Taken {
        Job job;
        std::uint64_t loan; // under which it was taken
    };

    // ---- The owner

    // False if the job has to go through the queue, which alone knows how to refuse one.
    [[gnu::always_inline]] bool push(const thrmgr_job_t &source, const Submission &submission) {
        Share &share = *submission.share;
        const Guard guard(lock_);
        if (unused_ == 0 || share.helper_waits.load(std::memory_order_relaxed) ||
            (!submission.classic && share.group->refuses_jobs()) ||
            !share.group->decide_kind(Group::kind_of(submission))) {
            return false;
        }
        --unused_;
        share.stashed.add(1);
        jobs_[count_++] = make_job(source, submission, sys::coarse_now());
        return true;
    }

    bool take(const Share &share, Taken &taken) {
        const Guard guard(lock_);
        return take_locked(&share, taken);
    }

    // Ends the taken job, unless it has been recalled and so is the queue's to end. Otherwise
    // tells `group`, if set, and takes the share's next job.
    enum class Next { recalled, none, taken };
    Next finish(Group *group, Group::News &news, Share *share, Taken &taken) {
        const Guard guard(lock_);
        if (taken.loan != loan_) return Next::recalled;
        ++unused_;
        --running_;
        ++completed_;
        if (take_locked(share, taken)) {
            if (group != nullptr) share->followed_in_stash.add(1);
            return Next::taken;
        }
        if (group != nullptr) news = group->end_job();
        return Next::none;
    }

    // ---- The queue, under both of its locks

    // The owner may read this at any time, and may then see a closed stash as open.
    [[nodiscard]] bool is_open() const { return open_.load(std::memory_order_relaxed); }

    void open(int places) {
        const Guard guard(lock_);
        unused_ = places;
        open_.store(true, std::memory_order_relaxed);
    }

    template <typename Move>
    Account close(Move move_to_lane) {
        const Guard guard(lock_);
        for (const Job &job : std::span(jobs_).first(count_)) move_to_lane(job);
        count_ = 0;
        ++loan_;
        open_.store(false, std::memory_order_relaxed);
        return {std::exchange(unused_, 0), std::exchange(running_, 0),
                std::exchange(completed_, 0)};
    }

    sys::Links<Stash> links;

private:
    // Newest first: its data is still in the cache, and the oldest is the best one to give away.
    bool take_locked(const Share *share, Taken &taken) REQUIRES(lock_) {
        std::size_t index = count_;
        while (index != 0 && jobs_[index - 1].share != share) --index;
        if (index == 0) return false;
        taken = {jobs_[index - 1], loan_};
        for (; index < count_; ++index) jobs_[index - 1] = jobs_[index];
        --count_;
        ++running_;
        return true;
    }

    sys::SpinLock lock_;
    Atomic<bool> open_{false};
    // The places lent are `unused_ + count_ + running_`, which is at most kCapacity.
    int unused_ GUARDED_BY(lock_) = 0;
    int running_ GUARDED_BY(lock_) = 0;
    std::size_t count_ GUARDED_BY(lock_) = 0;
    std::uint64_t completed_ GUARDED_BY(lock_) = 0;
    std::uint64_t loan_ GUARDED_BY(lock_) = 0;
    std::array<Job, kCapacity> jobs_ GUARDED_BY(lock_){};
};

} // namespace thrmgr
