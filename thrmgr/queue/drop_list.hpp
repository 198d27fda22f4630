// Jobs that have been taken out to be dropped. It always has room for one, so cancelling makes
// progress even with no memory.
#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "job/thread_context.hpp"
#include "sys/vector.hpp"

namespace thrmgr {

class DropList {
public:
    // Bounds the time for which one batch holds a pool's locks.
    static constexpr std::size_t kBatch = 1024;

    // Returns how many may be added now, up to a batch. 0 means that the list is full: it has to be
    // dropped, and the rest taken out afterwards.
    [[nodiscard]] std::size_t make_room() {
        if (!first_ && (many_.capacity() - many_.size() >= kBatch ||
                        many_.reserve(std::max(kBatch, 4 * many_.size())))) {
            return std::min(kBatch, many_.capacity() - many_.size());
        }
        return jobs().empty() ? 1 : 0;
    }

    void add(const DroppedJob &job) {
        if (many_.size() == many_.capacity() || !many_.push_back(job)) first_ = job;
    }

    [[nodiscard]] std::span<const DroppedJob> jobs() const {
        if (first_) return {&*first_, 1};
        return {many_.data(), many_.size()};
    }

private:
    sys::Vector<DroppedJob> many_;
    std::optional<DroppedJob> first_; // in place of `many_`
};

} // namespace thrmgr
