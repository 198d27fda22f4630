// A watch: a source that is posted when its descriptor is ready.
//
// The poller reports changes, not states, so a descriptor stays armed through its callbacks. After
// each one the watch looks at the descriptor, and has what is left unread reported anew. A watch
// that has no use for events silences them, so a slow strand costs the events thread nothing.
//
// A descriptor number has a lock. It guards that number's entry in the table, the state of every
// watch on it, and each call of the poller about it. So a watch whose descriptor was closed first
// never disturbs the next watch on that number.
#pragma once

#include <thrmgr/watch.h>

#include <optional>

#include "events/source.hpp"
#include "sys/poller.hpp"

namespace thrmgr {

class Watch final : public Source, private WatchTable::Entry {
public:
    static constexpr unsigned kAllEvents = THRMGR_READ | THRMGR_WRITE | THRMGR_HANGUP;

    // `created` is set before the first callback, and only if the result is 0. Besides the usual
    // results it may be EBUSY, or the poller's own.
    static int create(Strand &strand, int fd, unsigned events, thrmgr_watch_fn fn, void *arg,
                      thrmgr_watch_t *&created);

    // Returns 0, ESHUTDOWN or EBADF.
    int set(unsigned events);

private:
    Watch(Strand &strand, int fd, unsigned events, thrmgr_watch_fn fn, void *arg);

    [[nodiscard]] IoDriver &io() const;
    int begin();
    void dispatch() override;
    void on_end() override;
    void end_callback(unsigned next);

    // These require the number's lock.
    [[nodiscard]] bool owns_number() const;
    [[nodiscard]] unsigned wanted() const { return events_ & ~spent_; }
    [[nodiscard]] bool wants_end_of_input() const;
    [[nodiscard]] unsigned ready_among_wanted() const;
    [[nodiscard]] sys::Poller::Interest interest() const;
    [[nodiscard]] sys::Poller::Request poll_request() const { return {key, fd_, interest()}; }
    int arm();
    bool probe();
    EventSource *accept(sys::Readiness reported, Nanos polled_from) override;
    void renew() override;
    bool calls_for_callback(sys::Readiness reported, Nanos polled_from);
    bool review_hang_up();
    void forget_hang_up();
    bool has_input();
    unsigned take_ready();

    const int fd_;
    const thrmgr_watch_fn fn_;
    void *const arg_;

    // Guarded by the number's lock.
    unsigned events_;
    unsigned spent_ = 0; // events that a hang-up keeps ready, and that were reported
    sys::Readiness readiness_;
    std::optional<sys::Poller::Interest> armed_for_; // none while it is silenced
    Nanos returned_at_ = 0;                          // when the latest callback did
    bool ignored_event_ = false;                     // since it was last armed or called
    const RunningJob *calling_ = nullptr;            // the callback's, while it runs
    bool busy_ = false;                              // from an I/O event until its dispatch ends
    bool overridden_ = false;                        // by a set during the callback
    bool told_of_end_ = false;   // of the input; a hang-up is then reported again only if it breaks
    bool told_of_error_ = false; // that hid whether any input was left
    bool closed_ = false;
};

} // namespace thrmgr
