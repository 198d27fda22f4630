#include "pool/cancel.hpp"

#include "pool/pool.hpp"

namespace thrmgr {

namespace {

// A job without a group is of `default_pool`.
void drop_all(std::span<const Job> jobs, Pool *default_pool) noexcept {
    const sys::NoCancel no_cancel;
    for (; !jobs.empty(); jobs = jobs.subspan(1)) {
        const Job &job = jobs.front();
        Pool &pool = job.share != nullptr ? *job.share->pool : *default_pool;
        if (job.drop != nullptr) {
            Frame frame(pool, nullptr, job.name);
            frame.dropping = jobs;
            job.drop(job.arg);
        }
        Turn turn;
        turn.kind = Turn::Kind::dropped_job;
        turn.group = job.group();
        pool.hand_in(turn);
    }
}

} // namespace

void terminate_group(Group &group) {
    const Group::Pin pin(group);
    group.refuse_jobs();
    for (bool more = true; more;) {
        Doomed doomed;
        for (Share *share = group.shares(); share != nullptr; share = share->next) {
            Pool &pool = *share->pool;
            pool.raise(pool.queue().remove_for_drop(share, doomed));
            pool.admission().wake_all();
        }
        group.cancel_jobs();
        drop_all(doomed.jobs(), nullptr);
        more = doomed.overflowed();
    }
}

void discard_queued(Pool &pool, Atomic<bool> &cancelled) {
    for (bool more = true; more;) {
        Doomed doomed;
        pool.raise(pool.queue().remove_for_drop(nullptr, doomed));
        cancelled.store(true, std::memory_order_release);
        drop_all(doomed.jobs(), &pool);
        more = doomed.overflowed();
    }
}

} // namespace thrmgr
