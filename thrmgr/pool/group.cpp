#include "pool/group.hpp"

#include <memory>

#include "pool/pool.hpp"
#include "sys/parking.hpp"

namespace thrmgr {

namespace {

void bind(Share &share, Pool &pool) {
    Worker *worker = Caller::self().worker_of(pool);
    share.home = worker != nullptr ? &worker->stash : nullptr;
    if (worker != nullptr && worker->spare_references != 0) {
        --worker->spare_references;
    } else {
        pool.retain();
    }
    share.bound_to.store(&pool, std::memory_order_release);
}

} // namespace

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the padding is never read
Group::Group() = default;

Group::~Group() {
    for (Share *share = shares(); share != nullptr;) {
        Share *next = share->next;
        if (Worker *worker = Caller::self().worker_of(share->pool())) {
            ++worker->spare_references;
        } else {
            share->pool().release();
        }
        if (share != &first_share_) delete share;
        share = next;
    }
}

Share *Group::find_disused() {
    Share *share = walks_ == 0 ? shares() : nullptr;
    while (share != nullptr && !share->pool().is_gone()) share = share->next;
    return share;
}

// A share that is used again keeps its counts, all of whose jobs have ended.
Share *Group::add_share(Pool &pool) {
    // Let go after the lock, since that may free it.
    const auto release = [](Pool *gone) { gone->release(); };
    std::unique_ptr<Pool, decltype(release)> former;
    const Guard guard(lock_);
    if (Share *raced = find_share(pool)) return raced;
    if (Share *share = find_disused()) {
        former.reset(&share->pool());
        share->newest = share->oldest = {};
        bind(*share, pool);
        return share;
    }
    Share *share = shares() == nullptr ? &first_share_ : new Share;
    if (share == nullptr) return nullptr;
    share->group = this;
    share->next = shares();
    bind(*share, pool);
    shares_.store(share, std::memory_order_release);
    return share;
}

void Group::keep_pools() {
    const Guard guard(lock_);
    ++walks_;
}

Group::Walk::Walk(Group &group) : group_(group) { group_.keep_pools(); }

Group::Walk::~Walk() {
    const Guard guard(group_.lock_);
    --group_.walks_;
}

// Under the lock, so that a share is either seen by the terminator or made after the refusal. For a
// share that it sees, the terminator then takes the tail lock under which producers look.
void Group::refuse_jobs() {
    const Guard guard(lock_);
    refusing_.store(true, std::memory_order_relaxed);
}

void Group::release() {
    if (is_stale()) {
        delete this;
        return;
    }
    News news;
    {
        const Guard guard(lock_);
        ++reports_;
        news = this->news();
    }
    act_on(news, this);
}

void Group::recount() {
    known_added_ = 0;
    for (const Share *share = shares(); share != nullptr; share = share->next) {
        known_added_ += share->added.read() + share->stashed.read();
    }
}

// The ends are read first, so each job among them is among those added.
std::uint64_t Group::count_outstanding() {
    const std::uint64_t ends = finished();
    recount();
    return known_added_ - std::min(known_added_, ends);
}

Group::News Group::news_near_end() {
    News news;
    if (count_outstanding() != 0) return news;
    news.done = true;
    news.wake = std::exchange(watched_, false);
    news.last_reference = reports_ > (kind() == Kind::classic ? known_added_ : 0);
    news.free = news.last_reference && ended() == known_added_ && pins_ == 0;
    return news;
}

void Group::wake_or_free(News news, Group *group) {
    if (news.wake) sys::Parking::wake(group);
    if (news.free) delete group;
}

std::uint64_t Group::outstanding() {
    const Guard guard(lock_);
    return count_outstanding();
}

std::uint64_t Group::watch_outstanding() {
    const Guard guard(lock_);
    const std::uint64_t count = count_outstanding();
    if (count != 0) watched_ = true;
    return count;
}

Group::Outcomes Group::outcomes() {
    const Guard guard(lock_);
    return outcomes_;
}

Group::Pin::Pin(Group &group) : group_(group) {
    const Guard guard(group_.lock_);
    ++group_.pins_;
}

Group::Pin::~Pin() {
    News news;
    {
        const Guard guard(group_.lock_);
        --group_.pins_;
        news = group_.news();
    }
    act_on(news, &group_);
}

} // namespace thrmgr
