// Finds the watch that an I/O event is for. An event carries a number and a serial, not an address,
// since its watch may be gone by the time it is read.
#pragma once

#include "events/event_source.hpp"
#include "sys/poller.hpp"
#include "sys/vector.hpp"

namespace thrmgr {

class WatchTable {
public:
    // A watch. The calls are made under its number's lock.
    class Entry {
    public:
        // The source to post, if the event calls for a callback.
        virtual EventSource *accept(sys::Readiness reported, sys::Nanos polled_from) = 0;
        // Has the poller event the descriptor anew, if the watch is waiting for it.
        virtual void renew() = 0;

        std::uint64_t key = 0;

    protected:
        ~Entry() = default;
    };

    // Numbers share this many locks.
    static constexpr int kStripes = 64;

    sys::Mutex &lock_of(int fd) const { return stripes_[fd % kStripes].mutex; }

    [[nodiscard]] bool is_empty() const { return count_.load() == 0; }

    // The event was polled no earlier than `polled_from`.
    void deliver(const sys::Poller::Event &event, sys::Nanos polled_from);
    // Has the poller event a descriptor that a probe has found ready, if its watch is waiting.
    void renew(std::uint64_t key) const;

    // These require the number's lock.
    [[nodiscard]] Entry *find(int fd) const;
    // False if there is no memory, which cannot be for a number that was entered before.
    bool enter(int fd, Entry *watch);
    std::uint64_t new_key(int fd);

private:
    [[nodiscard]] Entry *find_by_key(std::uint64_t key) const;

    struct alignas(sys::kCacheLine) Stripe {
        mutable sys::Mutex mutex;
        sys::Vector<Entry *> watches;
        std::uint32_t serial = 0;
    };
    std::array<Stripe, kStripes> stripes_;
    sys::Atomic<int> count_{0};
};

} // namespace thrmgr
