// A scheduler's record of one request, the queue that orders records, and the table that owns them.
// Only taking a record from the table allocates, so nothing can fail once a request is accepted.
#pragma once

#include <thrmgr/scheduler.h>

#include <memory>
#include <set>
#include <utility>

#include "pool/frame.hpp"
#include "sys/memory.hpp"
#include "sys/vector.hpp"

namespace thrmgr {

class Scheduler;

// An allocator has no way to fail but to throw, so this one is given its one block beforehand.
constexpr std::size_t kNodeSize = 5 * sizeof(void *);
template <typename T>
struct NodeAllocator {
    using value_type = T;

    explicit NodeAllocator(void *given = nullptr) : block(given) {}
    template <typename Other>
    explicit NodeAllocator(const NodeAllocator<Other> &other) : block(other.block) {}

    T *allocate(std::size_t /*count*/) {
        static_assert(sizeof(T) <= kNodeSize);
        return static_cast<T *>(block);
    }
    void deallocate(T *node, std::size_t /*count*/) { sys::deallocate(node); }
    bool operator==(const NodeAllocator & /*other*/) const { return true; }

    void *block;
};

struct alignas(sys::kCacheLine) Request : sys::Allocated {
    // A record keeps its last request's state until the next one reaches the queue.
    enum class State : std::uint8_t { queued, running, finished, cancelled };

    struct GoesFirst {
        bool operator()(const Request *one, const Request *other) const {
            return one->priority != other->priority ? one->priority > other->priority
                                                    : one->arrival < other->arrival;
        }
    };
    using Tree = std::set<Request *, GoesFirst, NodeAllocator<Request *>>;

    // One cache line, which is all that travels to the worker and back.
    sys::Links<Request> links; // in one list or queue at a time
    std::uint64_t arrival = 0; // in its queue
    thrmgr_fn work = nullptr;
    void (*done)(void *arg, int status) = nullptr;
    void *arg = nullptr;
    const char *name = nullptr;
    int priority = 0;
    State state = State::finished; // changes under the work lock
    Atomic<bool> stop{false};      // its work reads this without a lock
    bool in_tree = false;

    // Guarded by the intake lock.
    alignas(sys::kCacheLine) std::uint64_t id = 0;
    int holds = 0; // the record is free at 0
    bool listed = false;

    Scheduler *scheduler = nullptr; // never changes
    Tree::node_type node;           // empty while the request is in a tree
};

using RequestList = sys::List<Request>;

// Highest priority first, and equals in order of arrival. A request that passes nobody, as when all
// have one priority, joins a list in constant time; any other goes to a tree.
class RequestQueue {
public:
    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] bool empty() const { return size_ == 0; }

    void push(Request &request) {
        request.arrival = ++arrivals_;
        ++size_;
        request.in_tree = !in_order_.empty() && request.priority > in_order_.back()->priority;
        if (request.in_tree) {
            passing_.insert(std::move(request.node));
        } else {
            in_order_.push_back(request);
        }
    }

    // Empties a list into the queue, and shows each request to `note` first.
    template <typename Note>
    void push_all(RequestList list, Note note) {
        for (Request *next = list.front(); next != nullptr;) {
            Request &request = *std::exchange(next, next->links.next);
            note(request);
            push(request);
        }
    }

    void remove(Request &request) {
        --size_;
        if (request.in_tree) {
            request.node = passing_.extract(&request);
        } else {
            in_order_.remove(request);
        }
    }

    // Null if there is none.
    Request *pop() {
        Request *first = in_order_.front();
        if (!passing_.empty() &&
            (first == nullptr || Request::GoesFirst()(*passing_.begin(), first))) {
            first = *passing_.begin();
        }
        if (first != nullptr) remove(*first);
        return first;
    }

private:
    std::size_t size_ = 0;
    std::uint64_t arrivals_ = 0;
    RequestList in_order_;
    Request::Tree passing_;
};

// An id is a serial number above a record's index, so an old id misses a record that is used again.
class RequestTable {
public:
    using Records = sys::Vector<std::unique_ptr<Request>>;

    [[nodiscard]] std::size_t taken() const { return taken_; }

    // A record with one hold and a new id, which is never 0. Null if there is no memory.
    Request *take(Scheduler &scheduler) {
        if (free_.empty() && !grow(scheduler)) return nullptr;
        Request *request = free_.back();
        free_.remove(*request);
        ++taken_;
        request->id = (++serial_ << kIndexBits) | (request->id & kIndexMask);
        request->holds = 1;
        return request;
    }

    void drop_hold(Request &request) {
        if (--request.holds != 0) return;
        free_.push_back(request);
        --taken_;
    }

    // The record, which may be free, or null.
    [[nodiscard]] Request *find(std::uint64_t id) const;

    // What a burst has left behind, once all records are free: for the caller to destroy unlocked.
    [[nodiscard]] Records take_surplus();

private:
    static constexpr unsigned kIndexBits = 28;
    static constexpr std::uint64_t kIndexMask = (std::uint64_t{1} << kIndexBits) - 1;

    bool grow(Scheduler &scheduler);

    RequestList free_;
    std::size_t taken_ = 0;
    std::uint64_t serial_ = 0;
    Records records_; // indices count from 1
};

} // namespace thrmgr
