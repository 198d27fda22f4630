#include "scheduler/completions.hpp"

#include <utility>

namespace thrmgr {

// The deliverer lowers the flag before it fetches, and the lock orders that with this test.
bool Completions::add(Request &request, Wakeups &wakeups) {
    const Guard guard(lock_);
    const bool must_signal = is_descriptor_wanted_.load() && !any_waiting();
    ended_.push_back(request);
    if (!flags.shows(kArrived)) wakeups.add(flags, kArrived);
    return must_signal;
}

std::size_t Completions::fetch() {
    NodeList ended;
    {
        const Guard guard(lock_);
        std::swap(ended, ended_);
        if (!ended.empty()) deliverer_has_some_ = true;
    }
    for (Node *next = ended.front(); next != nullptr;)
        fetched_.push(static_cast<Request &>(*std::exchange(next, next->links.next)));
    return fetched_.size();
}

Request *Completions::pop() {
    if (fetched_.empty() || has_priorities_.load(std::memory_order_relaxed)) fetch();
    Request *request = fetched_.front();
    if (request != nullptr) fetched_.remove(*request);
    return request;
}

void Completions::note_leftovers() {
    const Guard guard(lock_);
    deliverer_has_some_ = !fetched_.empty();
}

// Calls are serialised, so the last one leaves the descriptor right. It signals even if it is
// readable already, since an edge-triggered loop has to hear of what a poll left behind.
void Completions::update_descriptor() {
    if (!is_descriptor_wanted_.load()) return;
    {
        const Guard in_order(fd_mutex_);
        if (is_closed_) return;
        bool is_readable = false;
        {
            const Guard guard(lock_);
            is_readable = any_waiting();
        }
        if (is_readable) {
            event_fd_.signal();
        } else if (is_signalled_) {
            event_fd_.clear();
        }
        is_signalled_ = is_readable;
    }
    event_fd_.report_loss();
}

int Completions::descriptor() {
    int error = 0;
    bool is_new = false;
    {
        const Guard in_order(fd_mutex_);
        const bool was_open = event_fd_.fd() >= 0;
        error = event_fd_.open(); // the host may have closed it
        is_new = !is_descriptor_wanted_.exchange(true) || !was_open;
    }
    if (is_new) update_descriptor();
    if (error != 0) errno = error;
    return event_fd_.fd();
}

// A worker may still be on its way to signal.
void Completions::close_descriptor() {
    {
        const Guard in_order(fd_mutex_);
        is_closed_ = true;
    }
    event_fd_.close();
}

} // namespace thrmgr
