#include "scheduler/request_table.hpp"

#include <algorithm>
#include <memory>

namespace thrmgr {

namespace {
// A table this small is not worth tidying.
constexpr std::size_t kSmallTable = 1024;
} // namespace

Request *RequestTable::add(const thrmgr_request_t &given, std::uint64_t &id) {
    std::unique_ptr<Request> request(new Request(given));
    if (!request) return nullptr;
    const Guard guard(lock_);
    if (entries_.size() == UINT32_MAX || !entries_.push_back({last_id_ + 1, request.get()}))
        return nullptr;
    request->position = static_cast<std::uint32_t>(entries_.size() - 1);
    ++count_;
    id = ++last_id_;
    return request.release();
}

Request *RequestTable::find_and_retain(std::uint64_t id) {
    const Guard guard(lock_);
    const Entry *entry = std::ranges::lower_bound(entries_, id, {}, &Entry::id);
    if (entry == entries_.end() || entry->id != id || entry->request == nullptr) return nullptr;
    ++entry->request->references;
    return entry->request;
}

void RequestTable::release(Request &request) {
    {
        const Guard guard(lock_);
        if (--request.references != 0) return;
        entries_[request.position].request = nullptr;
        --count_;
        if (entries_.size() > std::max(kSmallTable, 4 * count_)) close_gaps();
    }
    delete &request;
}

void RequestTable::close_gaps() {
    sys::Vector<Entry> smaller;
    const bool shrinks =
        entries_.capacity() > 4 * std::max(kSmallTable, count_) && smaller.resize(count_);
    sys::Vector<Entry> &kept = shrinks ? smaller : entries_;
    std::uint32_t position = 0;
    for (const Entry &entry : entries_) {
        if (entry.request == nullptr) continue;
        entry.request->position = position;
        kept[position++] = entry;
    }
    if (shrinks) entries_ = std::move(smaller);
    while (entries_.size() > count_) entries_.pop_back();
}

void RequestTable::cancel_all() {
    const Guard guard(lock_);
    for (const Entry &entry : entries_) {
        if (entry.request != nullptr)
            entry.request->cancelled.store(true, std::memory_order_release);
    }
}

bool RequestTable::is_empty() {
    const Guard guard(lock_);
    return count_ == 0;
}

} // namespace thrmgr
