#include "api/boundary.hpp"

#include <algorithm>

#include "sys/hooks.hpp"

namespace thrmgr::api {

int invalid(const char *call, const char *what) {
    sys::log(THRMGR_LOG_ERROR, "%s: %s", call, what);
    return EINVAL;
}

int explain(const char *call, int error) {
    if (error == kWrongKind) return invalid(call, "a group cannot hold both classic and new jobs");
    const char *cause = error == ENOMEM      ? "out of memory"
                        : error == kNoThread ? "cannot start a thread"
                        : error == kNoStack
                            ? "jobs are nested so deep that the stack is nearly full"
                            : nullptr;
    if (cause == nullptr) return error;
    sys::log(THRMGR_LOG_ERROR, "%s: %s", call, cause);
    return ENOMEM;
}

const char *fault_in_size(std::size_t size) {
    // No struct will come near this, so a larger size was never set.
    constexpr std::size_t kLargest = 4096;
    const bool plausible =
        size >= sizeof(std::size_t) && size <= kLargest && size % sizeof(int) == 0;
    return plausible ? nullptr : "size is not the sizeof of the struct; start from its _INIT macro";
}

const char *copy_sized(const void *theirs, void *ours, std::size_t our_size) {
    const std::size_t their_size = *static_cast<const std::size_t *>(theirs);
    if (const char *fault = fault_in_size(their_size)) return fault;
    const std::size_t common = std::min(their_size, our_size);
    const auto unknown = std::span(static_cast<const char *>(theirs), their_size).subspan(common);
    if (std::ranges::any_of(unknown, [](char byte) { return byte != 0; })) {
        return "the struct sets fields that this release does not know";
    }
    std::memcpy(ours, theirs, common);
    return nullptr;
}

} // namespace thrmgr::api
