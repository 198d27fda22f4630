// A strand: a queue of the pool that runs one node at a time and has a bound of its own. This class
// adds its life: handles, the sources that end with it, and the shutdown handlers.
#pragma once

#include <thrmgr/strand.h>

#include "events/event_source.hpp"
#include "pool/pool.hpp"

namespace thrmgr {

// References keep the memory. Handles, which users and sources have, keep it from shutting down.
class Strand final : public Client {
public:
    // The config's defaults are filled in. Returns 0, ENOMEM or ESHUTDOWN.
    static int create(Pool &pool, const thrmgr_strand_config_t &config, Strand *&created);

    // No other call may be made on a stale strand.
    [[nodiscard]] bool is_stale() const { return generation_.is_stale(); }
    [[nodiscard]] bool is_shut_down() const {
        return is_shut_down_.load(std::memory_order_relaxed);
    }
    [[nodiscard]] Pool &pool() const { return *pool_; }
    // Null if it has none.
    [[nodiscard]] const char *name() const;

    // A user's handle includes a reference.
    void add_handle();
    void drop_handle();

    int submit(const thrmgr_job_t &event, sys::Deadline deadline);
    std::size_t purge(thrmgr_fn run, void *arg);
    void shut_down() override;

    // Each returns 0, ESHUTDOWN or ENOMEM.
    int on_shutdown(thrmgr_fn run, void *arg);
    int add_handler(Node &handler);

    // An attached source has a handle until it is detached, and is ended by a shutdown. Returns 0
    // or ESHUTDOWN.
    int attach(EventSource &source);
    void detach(EventSource &source);

private:
    Strand(Pool &pool, const thrmgr_strand_config_t &config);
    ~Strand() override;

    Capacity *capacity() override { return &capacity_; }
    [[nodiscard]] int quantum() const override { return quantum_; }
    void discard() override { purge(nullptr, nullptr); }

    sys::Ref<EventSource> take_source();

    const sys::Ref<Pool> pool_;
    FreedSlots freed_;
    Capacity capacity_;
    const int quantum_;
    const sys::ForkGeneration generation_;

    sys::SpinLock lock_; // no lock is taken under it
    std::uint32_t handles_ GUARDED_BY(lock_) = 1;
    Atomic<bool> is_shut_down_{false}; // written under the lock
    bool is_attached_ = false;         // to its pool
    sys::List<EventSource, &EventSource::strand_links> sources_ GUARDED_BY(lock_);
    NodeList handlers_ GUARDED_BY(lock_); // newest first

    // The name follows the object.
};

} // namespace thrmgr
