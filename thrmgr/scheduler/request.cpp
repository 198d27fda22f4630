#include "scheduler/request.hpp"

#include <utility>

namespace thrmgr {

namespace {
// A scheduler that swings by this many requests allocates nothing, and keeps under 2 MiB.
constexpr std::size_t kKeptRecords = 8192;
} // namespace

bool RequestTable::grow(Scheduler &scheduler) {
    if (records_.size() == kIndexMask) return false;
    std::unique_ptr<Request> record(new Request);
    void *node = record ? sys::allocate(kNodeSize) : nullptr;
    if (node == nullptr) return false;
    record->id = records_.size() + 1;
    record->scheduler = &scheduler;
    Request::Tree tree{NodeAllocator<Request *>(node)};
    record->node = tree.extract(tree.insert(record.get()).first);
    if (!records_.push_back(std::move(record))) return false;
    free_.push_back(*records_.back());
    return true;
}

Request *RequestTable::find(std::uint64_t id) const {
    const std::uint64_t position = (id & kIndexMask) - 1;
    if (position >= records_.size() || records_[position]->id != id) return nullptr;
    return records_[position].get();
}

RequestTable::Records RequestTable::take_surplus() {
    if (taken_ != 0 || records_.size() <= kKeptRecords) return {};
    free_ = {};
    return std::exchange(records_, {});
}

} // namespace thrmgr
