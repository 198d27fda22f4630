// Requests by priority, highest first, and equals in order of arrival. It allocates nothing.
//
// A request that passes nobody, as when all have one priority, joins a list in constant time. Any
// other goes to a pairing heap, in which a node's links lead to its next sibling, and to its
// previous sibling or its parent.
#pragma once

#include "scheduler/request.hpp"

namespace thrmgr {

class RequestQueue {
public:
    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] bool empty() const { return size_ == 0; }

    // Null if there is none.
    [[nodiscard]] Request *front() const;
    void push(Request &request);
    void remove(Request &request);

private:
    std::size_t size_ = 0;
    std::uint64_t arrivals_ = 0;
    NodeList in_order_;
    Request *heap_ = nullptr;
};

} // namespace thrmgr
