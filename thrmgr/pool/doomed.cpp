#include "pool/doomed.hpp"

#include <new>

namespace thrmgr {

bool Doomed::make_room() {
    if (count_ == 0 || count_ < many_.capacity()) return true;
    try {
        many_.reserve(2 * count_);
        if (many_.empty()) many_.push_back(one_);
    } catch (const std::bad_alloc &) {
        overflowed_ = true;
    }
    return !overflowed_;
}

void Doomed::add(const Job &job) {
    if (count_++ == 0) {
        one_ = job;
    } else {
        many_.push_back(job);
    }
}

std::span<const Job> Doomed::jobs() const { return {many_.empty() ? &one_ : many_.data(), count_}; }

} // namespace thrmgr
