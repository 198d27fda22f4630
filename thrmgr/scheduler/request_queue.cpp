#include "scheduler/request_queue.hpp"

#include <utility>

namespace thrmgr {

namespace {

Request *as_request(Node *node) { return static_cast<Request *>(node); }

bool goes_before(const Request &one, const Request &other) {
    return one.priority != other.priority ? one.priority > other.priority
                                          : one.arrival < other.arrival;
}

// Joins two heaps, of which either may be empty. The links of the result's root are left unset.
Request *meld(Request *one, Request *other) {
    if (one == nullptr || other == nullptr) return one != nullptr ? one : other;
    if (goes_before(*other, *one)) std::swap(one, other);
    other->links = {one, one->first_child};
    if (one->first_child != nullptr) one->first_child->links.previous = other;
    one->first_child = other;
    return one;
}

// Melding them in pairs, and then those from the last back, is what keeps the heap shallow.
Request *meld_siblings(Request *next) {
    Request *pairs = nullptr;
    while (next != nullptr) {
        Request *one = next;
        Request *other = as_request(one->links.next);
        next = other != nullptr ? as_request(other->links.next) : nullptr;
        Request *pair = meld(one, other);
        pair->links.next = std::exchange(pairs, pair);
    }
    Request *root = nullptr;
    while (pairs != nullptr) root = meld(root, std::exchange(pairs, as_request(pairs->links.next)));
    return root;
}

} // namespace

Request *RequestQueue::front() const {
    Request *listed = as_request(in_order_.front());
    return heap_ != nullptr && (listed == nullptr || goes_before(*heap_, *listed)) ? heap_ : listed;
}

void RequestQueue::push(Request &request) {
    ++size_;
    request.arrival = ++arrivals_;
    request.first_child = nullptr;
    request.is_in_heap =
        !in_order_.empty() && request.priority > as_request(in_order_.back())->priority;
    if (request.is_in_heap) {
        heap_ = meld(heap_, &request);
    } else {
        in_order_.push_back(request);
    }
}

void RequestQueue::remove(Request &request) {
    --size_;
    if (!request.is_in_heap) return in_order_.remove(request);
    Request *children = meld_siblings(request.first_child);
    if (&request == heap_) {
        heap_ = children;
        return;
    }
    Request *previous = as_request(request.links.previous);
    Request *next = as_request(request.links.next);
    if (previous->first_child == &request) {
        previous->first_child = next;
    } else {
        previous->links.next = next;
    }
    if (next != nullptr) next->links.previous = previous;
    heap_ = meld(heap_, children);
}

} // namespace thrmgr
