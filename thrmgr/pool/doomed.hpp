// Jobs that were taken out to be dropped. It always has room for one, so cancelling makes progress
// even with no memory.
#pragma once

#include "pool/job.hpp"
#include "sys/vector.hpp"

namespace thrmgr {

class Doomed {
public:
    [[nodiscard]] bool make_room();
    void add(const Job &job);
    [[nodiscard]] std::span<const Job> jobs() const;
    [[nodiscard]] bool overflowed() const { return overflowed_; }

private:
    sys::Vector<Job> many_;
    Job one_{};
    std::size_t count_ = 0;
    bool overflowed_ = false;
};

} // namespace thrmgr
