#include "pool/cancel.hpp"

#include "pool/pool.hpp"

namespace thrmgr {

namespace {

template <typename PoolOf>
void drop_all(std::span<const Job> jobs, PoolOf pool_of) noexcept {
    const sys::NoCancel no_cancel;
    for (; !jobs.empty(); jobs = jobs.subspan(1)) {
        const Job &job = jobs.front();
        Pool &pool = pool_of(job);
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
    const Group::Walk walk(group);
    group.refuse_jobs();
    for (bool more = true; more;) {
        Doomed doomed;
        for (Share *share = walk.first(); share != nullptr; share = share->next) {
            Pool &pool = share->pool();
            pool.raise(pool.queue().remove_for_drop(share, doomed));
            pool.admission().wake_all();
        }
        group.cancel_jobs();
        drop_all(doomed.jobs(), [](const Job &job) -> Pool & { return job.share->pool(); });
        more = doomed.overflowed();
    }
}

void discard_queued(Pool &pool) {
    for (bool more = true; more;) {
        Doomed doomed;
        pool.raise(pool.queue().remove_for_drop(nullptr, doomed));
        pool.admission().wake_all();
        pool.clients().for_each(&Client::shut_down); // first, since a drop may wait for one
        drop_all(doomed.jobs(), [&pool](const Job &) -> Pool & { return pool; });
        more = doomed.overflowed();
    }
}

} // namespace thrmgr
