// How the queues that users make on a pool hear of its close.
#pragma once

#include "queue/job_queue.hpp"

namespace thrmgr {

// A strand or a scheduler.
class Client : public JobQueue {
public:
    // Each may be called many times, by several threads at once, and with no lock held. Discard
    // follows shut_down.
    virtual void shut_down() = 0;
    virtual void discard() = 0;

    sys::Links<Client> client_links; // the list's

protected:
    using JobQueue::JobQueue;
};

class Clients {
public:
    // False if the pool is closed. A client that was added is removed before it is freed.
    [[nodiscard]] bool add(Client &client);
    void remove(Client &client);

    // From here on no client is added, so a walk that starts later misses none.
    void close();
    void for_each(void (Client::*tell)());

    void abandon_after_fork();

private:
    sys::Ref<Client> next_after(const Client *client);

    sys::SpinLock lock_; // no lock is taken under it
    bool closed_ GUARDED_BY(lock_) = false;
    sys::List<Client, &Client::client_links> list_ GUARDED_BY(lock_);
};

} // namespace thrmgr
