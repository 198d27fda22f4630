#include "queue/group.hpp"

#include <algorithm>

#include "job/thread_context.hpp"

namespace thrmgr {

namespace {

// A worker that only frees groups would otherwise gather references without end.
constexpr int kMostSpareReferences = 64;

WorkerContext *own_worker(const PoolIdentity &pool) {
    const ThreadContext &thread = ThreadContext::self();
    return thread.works_for(pool) ? thread.worker : nullptr;
}

void bind(Share &share, PoolIdentity &pool) {
    WorkerContext *worker = own_worker(pool);
    share.home = worker;
    if (worker != nullptr && worker->spare_references != 0) {
        --worker->spare_references;
    } else {
        pool.retain();
    }
    share.pool.store(&pool, std::memory_order_release);
}

void unbind(Share &share) {
    WorkerContext *worker = own_worker(share.owner());
    if (worker != nullptr && worker->spare_references < kMostSpareReferences) {
        ++worker->spare_references;
    } else {
        share.owner().release();
    }
}

} // namespace

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the padding is never read
Group::Group() = default;

Group::~Group() {
    for (Share *next = shares(); next != nullptr;) {
        Share *share = std::exchange(next, next->next);
        dispose_all(share->forks.nodes); // there are some only in the child of a fork
        unbind(*share);
        if (share != &first_share_) delete share;
    }
}

Share *Group::find_disused() {
    Share *share = walks_ == 0 ? shares() : nullptr;
    while (share != nullptr && !share->owner().is_gone()) share = share->next;
    return share;
}

// A share that is used again keeps its counts, all of whose jobs have ended.
Share *Group::add_share(PoolIdentity &pool) {
    sys::Ref<PoolIdentity> former; // released after the lock, since that may free it
    const Guard guard(lock_);
    if (Share *raced = find_share(pool)) return raced;
    if (Share *share = find_disused()) {
        former = sys::Ref<PoolIdentity>::adopt(&share->owner());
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

// Makes a change under the lock, and acts on what it brings about. The group may be gone
// afterwards.
template <typename Change>
Group::Status Group::change(Change apply) {
    Status after;
    {
        Wakeups wakeups;
        const Guard guard(lock_);
        apply();
        after = status(wakeups);
    }
    if (after.must_free) delete this;
    return after;
}

Group::Pin::Pin(Group &group, int walks) : group_(group), walks_(walks) {
    const Guard guard(group_.lock_);
    ++group_.pins_;
    group_.walks_ += walks_;
}

Group::Pin::~Pin() {
    group_.change([this]() UNCHECKED_LOCKING {
        --group_.pins_;
        group_.walks_ -= walks_;
    });
}

// Under the lock, so that a share is either seen by the terminator or made after the refusal. For a
// share that it sees, the terminator then takes the tail lock under which producers look.
void Group::refuse_jobs() {
    const Guard guard(lock_);
    refusing_.store(true, std::memory_order_relaxed);
}

bool Group::report(int outcome, bool from_own_job) {
    const bool has_reference = !from_own_job || kind() == Kind::classic;
    return change([&]() REQUIRES(lock_) {
               ++outcomes_.total;
               outcomes_.ok += outcome == EXIT_OK ? 1 : 0;
               outcomes_.error += outcome == EXIT_ERROR ? 1 : 0;
               reports_ += has_reference ? 1 : 0;
               ended_ += has_reference && from_own_job ? 1 : 0;
           })
        .is_unreferenced;
}

void Group::release() {
    if (is_stale()) {
        delete this;
    } else {
        change([this]() REQUIRES(lock_) { ++reports_; });
    }
}

std::uint64_t Group::count_outstanding() {
    known_added_ = 0;
    for (const Share *share = shares(); share != nullptr; share = share->next)
        known_added_ += share->added.read() + share->added_locally.read();
    return known_added_ - std::min(known_added_, finished());
}

Group::Status Group::status_near_end(Wakeups &wakeups) {
    const std::uint64_t count = count_outstanding();
    if (count <= left_out_) waiters_.wake_all(wakeups);
    if (count != 0) return {};
    const bool is_unreferenced = reports_ > (kind() == Kind::classic ? known_added_ : 0);
    return {true, is_unreferenced, is_unreferenced && ended_ == known_added_ && pins_ == 0};
}

std::uint64_t Group::outstanding() {
    const Guard guard(lock_);
    return count_outstanding();
}

Group::Outcomes Group::outcomes() {
    const Guard guard(lock_);
    return outcomes_;
}

void Group::add_waiter(Waiter &waiter, std::uint64_t left_out) {
    const Guard guard(lock_);
    waiters_.push_back(waiter);
    left_out_ = std::max(left_out_, left_out);
}

void Group::remove_waiter(Waiter &waiter) {
    const Guard guard(lock_);
    waiters_.remove(waiter);
    if (waiters_.empty()) left_out_ = 0;
}

void Group::wake_helpers(Wakeups &wakeups) {
    const Guard guard(lock_);
    waiters_.wake_helpers(wakeups);
}

} // namespace thrmgr
