// All eventfds, timerfds and epoll instances share one inode, so fstat cannot identify one. Two
// marks do. A tag on the open file tells the library's files from the host's, and a table of the
// latest serial given to each number tells the library's files from one another.
#include "sys/descriptor.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <memory>

#include "sys/primitives.hpp"

namespace thrmgr::sys {

namespace {

// The tag is the signal for O_ASYNC, which stays off. No host would choose one of these.
constexpr std::array kTags{SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGSYS};

int tag_of(std::uint32_t serial) { return kTags[serial % kTags.size()]; }

// Serials are even, and this bit marks one whose tag a sandbox has refused.
constexpr std::uint32_t kUntagged = 1;

// Pages are only ever added, so the table needs no lock and is whole after a fork.
struct Page {
    static constexpr int kNumbers = 4096;
    std::array<std::atomic<std::uint32_t>, kNumbers> serials{};
    std::atomic<Page *> next{nullptr};
};
constinit Page first_page;
constinit std::atomic<std::uint32_t> last_serial{0};

// Null for want of memory, which cannot happen to a number that has been looked up before.
std::atomic<std::uint32_t> *serial_of(int number) {
    Page *page = &first_page;
    for (; number >= Page::kNumbers; number -= Page::kNumbers) {
        if (page->next.load() == nullptr) {
            auto *fresh = static_cast<Page *>(std::malloc(sizeof(Page)));
            if (fresh == nullptr) return nullptr;
            Page *none = nullptr;
            if (!page->next.compare_exchange_strong(none, std::construct_at(fresh)))
                std::free(fresh);
        }
        page = page->next.load();
    }
    return &page->serials[number];
}

} // namespace

int Descriptor::adopt(int opened) {
    if (opened < 0) return errno;
    const NoCancel no_cancel;
    int number = opened;
    if (opened <= STDERR_FILENO) {
        number = fcntl(opened, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        ::close(opened);
        if (number < 0) return EMFILE;
    }
    std::atomic<std::uint32_t> *entry = serial_of(number);
    if (entry == nullptr) {
        ::close(number);
        return ENOMEM;
    }
    // The serial goes first and is checked last, so no earlier owner accepts the new tag.
    std::uint32_t serial = last_serial += 2;
    entry->store(serial);
    if (fcntl(number, F_SETSIG, tag_of(serial)) != 0) serial |= kUntagged;
    close();
    identity_.store({number, serial});
    return 0;
}

int Descriptor::verified(Identity identity) {
    const auto [number, serial] = identity;
    if (number < 0) return -1;
    const int callers_errno = errno;
    const bool tagged = (serial & kUntagged) == 0 ? fcntl(number, F_GETSIG) == tag_of(serial)
                                                  : fcntl(number, F_GETFD) == FD_CLOEXEC;
    errno = callers_errno;
    return tagged && serial_of(number)->load() == (serial & ~kUntagged) ? number : -1;
}

bool Descriptor::close() {
    const Identity identity = identity_.exchange(kNone);
    if (verified(identity) < 0) return identity.number < 0;
    const NoCancel no_cancel;
    ::close(identity.number);
    return true;
}

} // namespace thrmgr::sys
