#include "pool/doomed.hpp"

namespace thrmgr {

bool Doomed::make_room() {
    if (count_ == 0 || count_ < many_.capacity()) return true;
    if (!many_.reserve(2 * count_) || (many_.empty() && !many_.push_back(one_))) overflowed_ = true;
    return !overflowed_;
}

void Doomed::add(const Job &job) {
    if (count_++ == 0) {
        one_ = job;
    } else {
        (void)many_.push_back(job); // make_room has reserved its place
    }
}

std::span<const Job> Doomed::jobs() const { return {many_.empty() ? &one_ : many_.data(), count_}; }

} // namespace thrmgr
