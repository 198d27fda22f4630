// How what is built on a pool hears of a close, a destroy and a fork.
#pragma once

#include "pool/job.hpp"
#include "sys/memory.hpp"

namespace thrmgr {

struct Worker;

// A task that lives on between its turns, and ends with its pool. Except for try_hold, the pool
// calls it with no lock held.
class Client : public Task {
public:
    // Keeps it alive until let_go. False if it is being freed.
    virtual bool try_hold() = 0;
    virtual void let_go() = 0;

    // Each may be called many times, and by several threads at once. Discard follows shut_down.
    virtual void shut_down() = 0;
    virtual void discard() = 0;

    // Called by the holder of exclusive mode as it drains, so no task is running. A client that is
    // queued with nothing that the drain must wait for gets out of its way.
    virtual void stand_aside() = 0;

    sys::Links<Client> client_links; // the list's

protected:
    ~Client() = default;
};

class Clients {
public:
    // False if the pool is closed. A client that was added removes itself before it is freed.
    [[nodiscard]] bool add(Client &client);
    void remove(Client &client);

    // From here on no client is added, so a walk that starts later misses none.
    void close(thrmgr_close_t mode);
    void for_each(void (Client::*tell)());

    // While set, clients start no work that can be dropped. It is set before any running job can
    // learn of the discard, and whatever tells the job also orders this load.
    [[nodiscard]] bool are_discarding() const {
        return discarding_.load(std::memory_order_relaxed);
    }

    void abandon_after_fork();

private:
    Client *hold_after(const Client *client);

    Atomic<bool> discarding_{false};
    alignas(sys::kApart) sys::SpinLock lock_; // no lock is taken under it
    bool closed_ GUARDED_BY(lock_) = false;
    sys::List<Client, &Client::client_links> list_ GUARDED_BY(lock_);
};

// What a pool's clients share: its events thread.
class Service : public sys::Allocated {
public:
    virtual ~Service() = default;

    // The pool is destroyed. No lock is held.
    virtual void dismiss() = 0;
    // The pool forgets it afterwards.
    virtual void abandon_after_fork() = 0;
    // Lets a worker that has run dry fetch the next events itself, for a moment. True if there may
    // be work in its queue now.
    virtual bool fetch_events(Worker &worker) = 0;
};

} // namespace thrmgr
