#include "events/watch_table.hpp"

namespace thrmgr {

using sys::Guard;

namespace {

int number_in(std::uint64_t key) { return static_cast<int>(key & UINT32_MAX); }

} // namespace

WatchTable::Entry *WatchTable::find(int fd) const {
    const sys::Vector<Entry *> &watches = stripes_[fd % kStripes].watches;
    const auto index = static_cast<std::size_t>(fd / kStripes);
    return index < watches.size() ? watches[index] : nullptr;
}

bool WatchTable::enter(int fd, Entry *watch) {
    sys::Vector<Entry *> &watches = stripes_[fd % kStripes].watches;
    const auto index = static_cast<std::size_t>(fd / kStripes);
    if (index >= watches.size() && !watches.resize(index + 1)) return false;
    count_.fetch_add((watch != nullptr ? 1 : 0) - (watches[index] != nullptr ? 1 : 0));
    watches[index] = watch;
    return true;
}

std::uint64_t WatchTable::new_key(int fd) {
    return std::uint64_t{++stripes_[fd % kStripes].serial} << 32 | static_cast<std::uint32_t>(fd);
}

WatchTable::Entry *WatchTable::find_by_key(std::uint64_t key) const {
    Entry *watch = find(number_in(key));
    return watch != nullptr && watch->key == key ? watch : nullptr;
}

// A watch in the table has not ended, so its owner still has a reference.
void WatchTable::deliver(const sys::Poller::Event &event, sys::Nanos polled_from) {
    sys::Ref<EventSource> source;
    {
        const Guard guard(lock_of(number_in(event.key())));
        Entry *watch = find_by_key(event.key());
        EventSource *due =
            watch != nullptr ? watch->accept(event.readiness(), polled_from) : nullptr;
        if (due == nullptr) return;
        source = sys::Ref<EventSource>(*due);
    }
    source->post();
}

// A probe knows only the number, which may be another file's by now, and what the watch wanted
// when it asked. The poller knows the file and the present interest, so it has the last word.
void WatchTable::renew(std::uint64_t key) const {
    const Guard guard(lock_of(number_in(key)));
    if (Entry *watch = find_by_key(key)) watch->renew();
}

} // namespace thrmgr
