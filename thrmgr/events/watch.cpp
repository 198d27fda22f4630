#include "events/watch.hpp"

#include <cerrno>

#include "sys/input.hpp"
#include "sys/scope_exit.hpp"

namespace thrmgr {

Watch::Watch(Strand &strand, int fd, unsigned events, thrmgr_watch_fn fn, void *arg)
    : Source(strand, Node::Kind::callback), fd_(fd), fn_(fn), arg_(arg), events_(events) {}

IoDriver &Watch::io() const { return reactor_->io; }

int Watch::create(Strand &strand, int fd, unsigned events, thrmgr_watch_fn fn, void *arg,
                  thrmgr_watch_t *&created) {
    auto *watch = new Watch(strand, fd, events, fn, arg);
    if (watch == nullptr) return ENOMEM;
    if (const int error = watch->attach()) return error;
    created = reinterpret_cast<thrmgr_watch_t *>(watch);
    const int error = watch->begin();
    if (error != 0) {
        created = nullptr;
        watch->destroy();
    }
    return error;
}

int Watch::begin() {
    const Guard guard(io().watches.lock_of(fd_));
    if (closed_) return ESHUTDOWN;
    WatchTable &table = io().watches;
    sys::Poller &poller = io().poller;
    key = table.new_key(fd_);
    armed_for_ = interest();
    int error = poller.add(fd_, key, interest());
    // The kernel keeps an entry whose number was closed for as long as a copy of it is open.
    if (error == EEXIST) error = table.find(fd_) != nullptr ? EBUSY : arm();
    if (error != 0) return error;
    // A watch that is there already is on a descriptor that has been closed.
    if (!table.enter(fd_, this)) {
        poller.remove(fd_);
        return ENOMEM;
    }
    io().announce_watch();
    return 0;
}

void Watch::on_end() {
    const Guard guard(io().watches.lock_of(fd_));
    if (owns_number()) {
        io().poller.remove(fd_);
        io().watches.enter(fd_, nullptr);
    }
    closed_ = true;
}

bool Watch::owns_number() const { return !closed_ && io().watches.find(fd_) == this; }

bool Watch::wants_end_of_input() const {
    return (wanted() & (THRMGR_READ | (told_of_end_ ? 0 : THRMGR_HANGUP))) != 0;
}

// What is spent is still listened for, since more input may come, or the hang-up may pass.
sys::Poller::Interest Watch::interest() const {
    return {.read = (events_ & THRMGR_READ) != 0,
            .write = (events_ & THRMGR_WRITE) != 0,
            .end_of_input = spent_ != 0 || wants_end_of_input()};
}

int Watch::arm() {
    const int error = io().poller.arm(fd_, key, interest());
    armed_for_ = error == 0 ? std::optional(interest()) : std::nullopt;
    ignored_event_ = false;
    return error != 0 && error != ENOMEM ? EBADF : error;
}

// False if the descriptor is not ready now. Otherwise sets `readiness_`.
bool Watch::probe() {
    std::array<sys::Poller::Event, 1> room{};
    if (sys::Poller::probe(std::array{poll_request()}, room).empty()) return false;
    readiness_ = room[0].readiness();
    return true;
}

EventSource *Watch::accept(sys::Readiness reported, Nanos polled_from) {
    return calls_for_callback(reported, polled_from) ? this : nullptr;
}

void Watch::renew() {
    if (!busy_ && events_ != 0) arm();
}

// Whether an I/O event calls for a callback. One that is ignored is not lost: a busy watch looks
// for itself after its callback, and a paused one is armed when it is set.
bool Watch::calls_for_callback(sys::Readiness reported, Nanos polled_from) {
    if (busy_ || events_ == 0) {
        // The first is often just the answer to what the running callback has sent.
        if (std::exchange(ignored_event_, true) && armed_for_) {
            io().poller.silence(fd_, key);
            armed_for_.reset();
        }
        return false;
    }
    readiness_ = reported;
    // A callback that has run since may have used up what was ready.
    if (polled_from <= returned_at_ && !probe()) return false;
    // A hang-up that was already reported does not re-arm the watch: it waits for a change.
    if (spent_ != 0 && !readiness_.is_blank() && !review_hang_up()) return false;
    // It may have been polled just before the watch stopped asking for this.
    readiness_.input_ended = readiness_.input_ended && wants_end_of_input();
    busy_ = !readiness_.is_blank();
    if (!busy_) arm();
    return busy_;
}

// A FIFO may get a new writer, a terminal be opened again, a socket be connected. Takes back what
// is no longer spent, and returns whether `readiness_` holds anything to report.
bool Watch::review_hang_up() {
    const bool faulty = readiness_.broken || readiness_.failed;
    if (!faulty && !readiness_.input_ended) {
        forget_hang_up();
        return true;
    }
    if ((events_ & spent_ & THRMGR_READ) != 0 && sys::input_left(fd_) == sys::Input::some)
        spent_ &= ~THRMGR_READ;
    return ready_among_wanted() != 0 || (faulty && wanted() != 0 && (spent_ & THRMGR_HANGUP) == 0);
}

void Watch::forget_hang_up() {
    spent_ = 0;
    told_of_end_ = told_of_error_ = false;
}

unsigned Watch::ready_among_wanted() const {
    const bool faulty = readiness_.broken || readiness_.failed;
    return wanted() & ((readiness_.readable || faulty ? THRMGR_READ : 0) |
                       (readiness_.writable || faulty ? THRMGR_WRITE : 0));
}

// Whether the read that is about to be offered may be followed by another.
bool Watch::has_input() {
    const sys::Input input = sys::input_left(fd_);
    if (input == sys::Input::behind_error) return !std::exchange(told_of_error_, true);
    return input == sys::Input::some;
}

int Watch::set(unsigned events) {
    const Guard guard(io().watches.lock_of(fd_));
    if (closed_) return ESHUTDOWN;
    if (!owns_number()) return EBADF;
    forget_hang_up();
    // A job that runs inside the callback, as on a full pool, is not the callback.
    if (calling_ != nullptr && calling_ == ThreadContext::self().current_job()) return 0;
    events_ = events;
    overridden_ = true;
    return busy_ || events == 0 ? 0 : arm();
}

// What to tell the callback. It is told once of each event that a hang-up leaves ready for ever, so
// no result of its own can make the watch spin.
unsigned Watch::take_ready() {
    const unsigned wanted = this->wanted();
    sys::Readiness found = readiness_;
    // A socket's error, such as a datagram's refusal, is over once a read or a write has taken it.
    const bool failed_for_good = found.failed && !sys::is_socket(fd_);
    found.broken = found.broken || failed_for_good || (found.failed && wanted == THRMGR_HANGUP);

    const unsigned ready = ready_among_wanted();
    if (wanted == 0 || !(found.broken || found.input_ended)) return ready;

    told_of_end_ = true;
    if (found.broken) spent_ |= THRMGR_HANGUP | (ready & THRMGR_WRITE);
    if ((ready & THRMGR_READ) != 0 && !has_input()) spent_ |= THRMGR_READ;
    return ready | THRMGR_HANGUP;
}

void Watch::dispatch() {
    if (WorkerContext *worker = ThreadContext::self().worker) worker->has_served_watch = true;
    unsigned ready = 0;
    {
        const Guard guard(io().watches.lock_of(fd_));
        if (!busy_ || !owns_number()) return;
        ready = take_ready();
        calling_ = ThreadContext::self().current_job();
        overridden_ = ready == 0;
    }
    // A callback that calls pthread_exit leaves the watch paused.
    unsigned next = 0;
    const sys::ScopeExit ending([&] { end_callback(next); });
    if (ready != 0) next = fn_(arg_, fd_, ready);
}

void Watch::end_callback(unsigned next) {
    const Guard guard(io().watches.lock_of(fd_));
    calling_ = nullptr;
    busy_ = ignored_event_ = false;
    returned_at_ = sys::now();
    if (!overridden_) events_ = next & kAllEvents;
    if (events_ == 0 || !owns_number()) return;
    // Arming fails only if the descriptor has been closed, and then there is nothing to wait for.
    if (armed_for_ != interest() || (!io().probes.add(poll_request()) && probe())) arm();
}

} // namespace thrmgr
