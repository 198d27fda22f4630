#include "scheduler/request.hpp"

#include <new>
#include <utility>

namespace thrmgr {

namespace {
// A scheduler that swings by this many requests allocates nothing, and keeps under 2 MiB.
constexpr std::size_t kKeptRecords = 8192;
} // namespace

bool RequestTable::grow(Scheduler &scheduler) try {
    if (records_.size() == kIndexMask) return false;
    auto record = std::make_unique<Request>();
    record->id = records_.size() + 1;
    record->scheduler = &scheduler;
    record->node = Request::Tree{record.get()}.extract(record.get());
    free_.push_back(*records_.emplace_back(std::move(record)));
    return true;
} catch (const std::bad_alloc &) {
    return false;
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
