#include "pool/frame.hpp"

#include <algorithm>

#include "pool/pool.hpp"

namespace thrmgr {

int Caller::runs_work_of(const Pool &pool) const {
    int count = 0;
    for (const Frame *each = frame; each != nullptr; each = each->outer) {
        if (&each->pool == &pool && each->dropping.empty()) ++count;
    }
    return count;
}

int Caller::places_in(const Pool &pool) const {
    int count = 0;
    for (const Frame *each = frame; each != nullptr; each = each->outer) {
        if (&each->pool == &pool && each->holds_place) ++count;
    }
    return count;
}

bool Caller::is_inside(const Pool &pool) const {
    const auto is_pools = [&](const Job &job) {
        return job.share != nullptr && &job.share->pool() == &pool;
    };
    for (const Frame *each = frame; each != nullptr; each = each->outer) {
        if (&each->pool == &pool || std::ranges::any_of(each->dropping, is_pools)) return true;
    }
    return works_for(pool);
}

std::uint64_t Caller::jobs_of(const Group &group) const {
    std::uint64_t count = 0;
    for (const Frame *each = frame; each != nullptr; each = each->outer) {
        if (each->group == &group) ++count;
        for (const Job &job : each->dropping) count += job.group() == &group ? 1U : 0U;
    }
    return count;
}

bool Caller::is_cancelled() const {
    return frame != nullptr &&
           (!frame->dropping.empty() || frame->pool.is_discarding() ||
            (frame->group != nullptr && frame->group->is_cancelled()) ||
            (frame->stop != nullptr && frame->stop->load(std::memory_order_acquire)));
}

Frame::Frame(Pool &owner, Group *job_group, const char *name)
    : Frame(owner, job_group, name,
            Caller::self().worker != nullptr ? &Caller::self().worker->activity : nullptr,
            sys::coarse_now()) {}

void Frame::end_exclusives() { Exclusive::end_all_begun_in(*this); }

} // namespace thrmgr
