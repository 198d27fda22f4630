#include "pool/client.hpp"

#include <memory>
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

void Clients::close() {
    const Guard guard(lock_);
    closed_ = true;
}

// A client with a reference stays in the list, and so marks the place while the lock is free.
void Clients::for_each(void (Client::*tell)()) {
    for (sys::Ref<Client> client = next_after(nullptr); client; client = next_after(&*client))
        ((*client).*tell)();
}

sys::Ref<Client> Clients::next_after(const Client *client) {
    const Guard guard(lock_);
    Client *next = client != nullptr ? client->client_links.next : list_.front();
    while (next != nullptr && !next->try_retain()) next = next->client_links.next;
    return sys::Ref<Client>::adopt(next);
}

void Clients::abandon_after_fork() UNCHECKED_LOCKING {
    list_.repair_after_fork();
    if (!list_.empty()) list_.back()->client_links.next = std::exchange(left_behind, list_.front());
    list_ = {};
    std::construct_at(&lock_);
}

} // namespace thrmgr
