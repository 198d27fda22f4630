/**
 * @file group.hpp
 * @brief Groups of jobs.
 */
#ifndef THRMGR_GROUP_HPP
#define THRMGR_GROUP_HPP

#include <thrmgr/base.hpp>

namespace thrmgr {
inline namespace v1 {

namespace detail {

inline jobgroup_t *new_group() {
    jobgroup_t *made = thrmgr_group_new();
    check(made != nullptr ? 0 : ENOMEM, "thrmgr_group_new");
    return made;
}

// Visible, since -fvisibility-inlines-hidden would hide it and with it the base class of group.
THRMGR_API inline void join_group(jobgroup_t *joined) {
    thrmgr_group_wait(joined, THRMGR_FOREVER);
    thrmgr_group_release(joined);
}

} // namespace detail

/** A set of jobs. The destructor waits for them, unless that wait could never end. */
class group : public detail::owner<jobgroup_t, detail::join_group> {
public:
    group() { handle_ = detail::new_group(); }

    /** False if the time runs out first. With no limit, a worker runs the jobs it waits for. */
    bool wait(millis timeout = forever) const {
        return detail::in_time(thrmgr_group_wait(handle_, timeout.count()), "thrmgr_group_wait");
    }

    void terminate() const noexcept { thrmgr_group_terminate(handle_); }

    /** Lets go without waiting, and leaves the object empty. */
    void detach() noexcept { thrmgr_group_release(std::exchange(handle_, nullptr)); }
};

} // namespace v1
} // namespace thrmgr

#endif
