// A scheduler's record of one request, the queue that orders records, and the table that owns them.
// Only taking a record from the table allocates, so nothing can fail once a request is accepted.
// The scheduler's lock guards all three.
#pragma once

#include <thrmgr/scheduler.h>

#include <memory>
#include <set>
#include <vector>

#include "pool/frame.hpp"

namespace thrmgr {

class Scheduler;

struct Request {
    enum class State : std::uint8_t { offered, queued, running, ended };

    struct GoesFirst {
        bool operator()(const Request *one, const Request *other) const {
            return one->given.priority != other->given.priority
                       ? one->given.priority > other->given.priority
                       : one->arrival < other->arrival;
        }
    };
    using Tree = std::set<Request *, GoesFirst>;

    sys::Links<Request> links; // in a queue, among the running, or among the free
    std::uint64_t arrival = 0; // in its queue
    State state = State::ended;
    std::uint8_t holds = 0;   // the record is free at 0
    Atomic<bool> stop{false}; // its work reads this without the lock
    int status = 0;
    const Caller *thread = nullptr; // that runs its work

    thrmgr_request_t given{};
    std::uint64_t id = 0;
    Scheduler *scheduler = nullptr; // never changes
    Tree::node_type node;           // empty while the request is in a tree
};

// Highest priority first, and equals in order of arrival. A request that passes nobody, as when all
// have one priority, joins a list in constant time; any other goes to a tree.
class RequestQueue {
public:
    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] bool empty() const { return size_ == 0; }

    void push(Request &request) {
        request.arrival = ++arrivals_;
        ++size_;
        if (in_order_.empty() || request.given.priority <= in_order_.back()->given.priority) {
            in_order_.push_back(request);
        } else {
            passing_.insert(std::move(request.node));
        }
    }

    void remove(Request &request) {
        --size_;
        if (request.node.empty()) {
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
    sys::List<Request> in_order_;
    Request::Tree passing_;
};

// An id is a serial number above a record's index, so an old id misses a record that is used again.
class RequestTable {
public:
    using Records = std::vector<std::unique_ptr<Request>>;

    // A record with a new id, which is never 0. Null if there is no memory.
    Request *take(Scheduler &scheduler, std::uint8_t holds) {
        if (free_.empty() && !grow(scheduler)) return nullptr;
        Request *request = free_.back();
        free_.remove(*request);
        ++taken_;
        request->id = (++serial_ << kIndexBits) | (request->id & kIndexMask);
        request->holds = holds;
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

    sys::List<Request> free_;
    std::size_t taken_ = 0;
    std::uint64_t serial_ = 0;
    Records records_; // indices count from 1
};

} // namespace thrmgr
