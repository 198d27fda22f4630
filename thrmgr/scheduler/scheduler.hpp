// A queue of the pool whose jobs start by priority, and whose completions wait for one thread.
//
// A request ends under the same hold of the pool's head lock that frees its slot. So by the time of
// its `done` the slot is free, and once the queue is idle every request is among the completions.
//
// An owner that cannot wait leaves the scheduler an orphan. Once that is idle, the deliverer ends
// it on the way out. The last job and the owner each try to become the deliverer, and the role is
// given up under a lock, so one of the three sees the end.
#pragma once

#include "pool/pool.hpp"
#include "scheduler/completions.hpp"
#include "scheduler/request_table.hpp"

namespace thrmgr {

class Scheduler final : public Client {
public:
    // Returns 0, ESHUTDOWN, ENOMEM or eventfd's error.
    static int create(Pool &pool, Scheduler *&created);

    // A stale scheduler takes only stop, destroy and disown.
    [[nodiscard]] bool is_stale() const { return generation_.is_stale(); }

    int request(const thrmgr_request_t &given, sys::Deadline deadline, std::uint64_t &id);
    int cancel(std::uint64_t id);

    int run();
    void stop() { completions_.flags.raise(kStop); }
    int fd();
    std::size_t poll();
    int destroy();
    void disown();

private:
    class Delivery;

    static constexpr sys::FutexFlags::Flags kStop = 2 * Completions::kArrived;

    enum class Life : std::uint8_t { owned, orphan, idle_orphan };

    explicit Scheduler(Pool &pool) : Client(Kind::requests), pool_(pool) {}
    ~Scheduler() override;

    void store(Node &node) override { queued_.push(static_cast<Request &>(node)); }
    void unstore(Node &node) override { queued_.remove(static_cast<Request &>(node)); }
    [[nodiscard]] Node *front() const override { return queued_.front(); }
    bool on_end(Node &node, bool has_run, Wakeups &wakeups) override;
    void follow_up() override;
    void shut_down() override {}
    void discard() override { pool_->withdraw_all(*this); }

    [[nodiscard]] bool is_own_work() const { return ThreadContext::self().holds(running) != 0; }
    bool deliver_one();
    void deliver_last();
    void cancel_all();
    void abandon_after_fork();

    RequestQueue queued_; // guarded by the pool's head lock
    // It only moves forward. Whoever moves it takes the head lock or the role's lock afterwards.
    Atomic<Life> life_{Life::owned};

    alignas(sys::kApart) const sys::Ref<Pool> pool_;
    const sys::ForkGeneration generation_;
    bool is_attached_ = false; // to its pool
    RequestTable table_;

    sys::SpinLock role_lock_; // no lock is taken under it
    const ThreadContext *deliverer_ GUARDED_BY(role_lock_) = nullptr;
    // The deliverer's own.
    int delivery_depth_ = 0;
    bool is_destroyed_ = false; // the owner's reference is gone
    sys::Spinner spinner_{};
    Scheduler *left_behind_ = nullptr;

    Completions completions_;
};

} // namespace thrmgr
