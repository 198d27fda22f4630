// A watch: a source that is posted when its descriptor is ready.
//
// The poller reports changes, not states, so a descriptor stays armed through its callbacks. After
// each one the watch looks at the descriptor, and has what is left unread reported anew. A watch
// that has no use for reports silences them, so a slow strand costs the background thread nothing.
//
// A descriptor number has a lock. It guards that number's entry in the table, the state of every
// watch on it, and each call of the poller about it. So a watch whose descriptor was closed first
// never disturbs the next watch on that number.
#pragma once

#include <thrmgr/watch.h>

#include <optional>

#include "events/source.hpp"
#include "sys/poller.hpp"
#include "sys/vector.hpp"

namespace thrmgr {

class Collector;
class Watch;

// Finds the watch that a report is for. A report carries a number and a serial, not an address,
// since its watch may be gone by the time it is read.
class WatchTable {
public:
    // Numbers share this many locks.
    static constexpr int kStripes = 64;

    sys::Mutex &lock_of(int fd) const { return stripes_[fd % kStripes].mutex; }

    [[nodiscard]] bool is_empty() const { return count_.load() == 0; }

    // The report was collected no earlier than `collected_from`.
    void deliver(const sys::Poller::Report &report, Nanos collected_from);
    // Has the poller report a descriptor that a probe has found ready, if its watch is waiting.
    void renew(std::uint64_t key) const;

    // These require the number's lock. Entering throws std::bad_alloc.
    [[nodiscard]] Watch *find(int fd) const;
    // False if there is no memory, which cannot be for a number that was entered before.
    bool enter(int fd, Watch *watch);
    std::uint64_t new_key(int fd);

private:
    [[nodiscard]] Watch *find_by_key(std::uint64_t key) const;

    struct alignas(sys::kCacheLine) Stripe {
        mutable sys::Mutex mutex;
        sys::Vector<Watch *> watches;
        std::uint32_t serial = 0;
    };
    std::array<Stripe, kStripes> stripes_;
    Atomic<int> count_{0};
};

class Watch final : public Source {
public:
    static constexpr unsigned kAllEvents = THRMGR_READ | THRMGR_WRITE | THRMGR_HANGUP;

    // `created` is set before the first callback, and only if the result is 0. Besides the usual
    // results it may be EBUSY, or the poller's own.
    static int create(Strand &strand, int fd, unsigned events, thrmgr_watch_fn fn, void *arg,
                      thrmgr_watch_t *&created);

    // Returns 0, ESHUTDOWN or EBADF.
    int set(unsigned events);

private:
    friend class WatchTable;

    Watch(Strand &strand, int fd, unsigned events, thrmgr_watch_fn fn, void *arg);

    [[nodiscard]] Collector &collector() const;
    int begin();
    void dispatch(Frame &frame) override;
    void on_end() override;
    void end_callback(unsigned next);

    // These require the number's lock.
    [[nodiscard]] bool owns_number() const;
    [[nodiscard]] unsigned wanted() const { return events_ & ~spent_; }
    [[nodiscard]] bool wants_end_of_input() const;
    [[nodiscard]] unsigned ready_among_wanted() const;
    [[nodiscard]] sys::Poller::Interest interest() const;
    [[nodiscard]] sys::Poller::Question question() const { return {key_, fd_, interest()}; }
    int arm();
    bool probe();
    bool accept(sys::Readiness reported, Nanos collected_from);
    bool review_hang_up();
    void forget_hang_up();
    bool has_input();
    unsigned take_ready();

    const int fd_;
    const thrmgr_watch_fn fn_;
    void *const arg_;

    // Guarded by the number's lock.
    std::uint64_t key_ = 0;
    unsigned events_;
    unsigned spent_ = 0; // events that a hang-up keeps ready, and that were reported
    sys::Readiness readiness_;
    std::optional<sys::Poller::Interest> armed_for_; // none while it is silenced
    Nanos returned_at_ = 0;                          // when the latest callback did
    bool ignored_report_ = false;                    // since it was last armed or called
    const Frame *calling_ = nullptr;                 // the callback's, while it runs
    bool busy_ = false;                              // from a report until its dispatch ends
    bool overridden_ = false;                        // by a set during the callback
    bool told_of_end_ = false;   // of the input; a hang-up is then only news once it is complete
    bool told_of_error_ = false; // that hid whether any input was left
    bool closed_ = false;
};

} // namespace thrmgr
