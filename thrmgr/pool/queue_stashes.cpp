// The part of Queue that lends places to stashes and takes them back.
#include "pool/queue.hpp"

namespace thrmgr {

namespace {
// A stash borrows at most this part of the free places, so that loans rarely fill the pool.
constexpr std::int64_t kLoanShare = 4;
constexpr std::int64_t kLeastLoan = 4;
// One for the starving producer of each lane.
constexpr std::int64_t kMostReserved = kLanes.size();
} // namespace

bool Queue::lend_to(Stash &stash) {
    const Guard tail(tail_lock_);
    if (state_ > State::finishing || cover_ == Cover::none || starving_[0] || starving_[1])
        return false;
    const Guard head(head_lock_);
    close_stash(stash);
    const std::int64_t places = std::min<std::int64_t>(
        Stash::kCapacity, fresh_room(THRMGR_SINGLE, Entry::newcomer) / kLoanShare);
    if (places < kLeastLoan || !lanes_[THRMGR_SINGLE].reserve()) return false;
    admitted_ += static_cast<std::uint64_t>(places);
    stash.open(static_cast<int>(places));
    stashes_.push_back(stash);
    open_stashes_.fetch_add(1, std::memory_order_relaxed);
    return true;
}

// No helper needs waking: none waits for a share that has jobs in a stash.
void Queue::close_stash(Stash &stash) {
    if (!stash.is_open()) return;
    Lane &lane = lanes_[THRMGR_SINGLE];
    lane.unreserve();
    const Stash::Account account = stash.close([&lane](const Job &job) {
        if (lane.writable() == 0) lane.extend();
        lane.push(job);
    });
    lane.publish();
    refresh_single();
    admitted_ += account.completed - static_cast<std::uint64_t>(account.unused);
    taken_from_stashes_ += account.completed + static_cast<std::uint64_t>(account.running);
    released_.add(account.completed);
    stashes_.remove(stash);
    open_stashes_.fetch_sub(1, std::memory_order_relaxed);
}

void Queue::close_stashes() {
    while (!stashes_.empty()) close_stash(*stashes_.front());
}

void Queue::recall(Stash &stash) {
    const Guard tail(tail_lock_);
    const Guard head(head_lock_);
    close_stash(stash);
}

void Queue::recall_all() {
    const Guard tail(tail_lock_);
    const Guard head(head_lock_);
    close_stashes();
}

std::int64_t Queue::room_after_recall(thrmgr_lane_t lane, Entry entry) {
    if (known_total_room() > kMostReserved) return 0; // it is the bulk lane that is full
    const Guard head(head_lock_);
    close_stashes();
    return fresh_room(lane, entry);
}

} // namespace thrmgr
