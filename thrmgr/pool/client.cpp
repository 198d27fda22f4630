#include "pool/client.hpp"

#include <utility>

namespace thrmgr {

namespace {

// The clients that forks left behind. Another thread may have been changing one, so none is ever
// touched or freed; their pages stay shared with the parent, and this keeps them from being leaks.
constinit Client *left_behind = nullptr;

} // namespace

bool Clients::add(Client &client) {
    const Guard guard(lock_);
    if (!closed_) list_.push_back(client);
    return !closed_;
}

void Clients::remove(Client &client) {
    const Guard guard(lock_);
    list_.remove(client);
}

void Clients::close(thrmgr_close_t mode) {
    const Guard guard(lock_);
    closed_ = true;
    if (mode == THRMGR_DISCARD) discarding_.store(true, std::memory_order_relaxed);
}

// A held client stays in the list, and so marks the place while the lock is free.
void Clients::for_each(void (Client::*tell)()) {
    for (Client *client = hold_after(nullptr); client != nullptr;) {
        (client->*tell)();
        std::exchange(client, hold_after(client))->let_go();
    }
}

Client *Clients::hold_after(const Client *client) {
    const Guard guard(lock_);
    Client *next = client != nullptr ? client->client_links.next : list_.front();
    while (next != nullptr && !next->try_hold()) next = next->client_links.next;
    return next;
}

void Clients::lock_for_fork() UNCHECKED_LOCKING { lock_.lock(); }

void Clients::unlock_after_fork(bool in_child) UNCHECKED_LOCKING {
    if (in_child && !list_.empty()) {
        list_.back()->client_links.next = std::exchange(left_behind, list_.front());
        list_ = {};
    }
    lock_.unlock();
}

void Service::note_pool_destroyed() {
    if (const Service *service = installed.load(std::memory_order_relaxed)) {
        service->pool_destroyed();
    }
}

void Service::lock_for_fork() UNCHECKED_LOCKING { mutex.lock(); }

void Service::unlock_after_fork(bool in_child) UNCHECKED_LOCKING {
    const Service *service = installed.load(std::memory_order_relaxed);
    if (in_child && service != nullptr) service->reset_after_fork();
    mutex.unlock();
}

} // namespace thrmgr
