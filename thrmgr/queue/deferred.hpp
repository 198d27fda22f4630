// What a change under the pool's locks leaves to be done once they are free.
#pragma once

#include "queue/group.hpp"

namespace thrmgr {

// Declared before the locks' guards. It wakes and frees by itself; Engine::finish does the rest.
struct Deferred {
    Deferred() = default;
    [[gnu::always_inline]] ~Deferred() {
        wakeups.flush();
        if (node != nullptr) node->dispose();
        delete group;
    }
    Deferred(const Deferred &) = delete;
    Deferred &operator=(const Deferred &) = delete;

    Wakeups wakeups;
    Node *node = nullptr;
    Group *group = nullptr;
    sys::Ref<JobQueue> idle_queue; // the pool's reference to it

    bool needs_worker = false; // work may start that no worker has been told of
    bool is_last_work = false; // of an abandoned pool
};

} // namespace thrmgr
