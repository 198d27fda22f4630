// Results that stay inside the library. They are negative, so that none is an errno value.
#pragma once

namespace thrmgr {

enum InternalResult : int {
    kPending = -1,     // a wait goes on
    kNeedsWorker = -2, // nothing was queued; try again through WorkerSet::with_worker
    kMayHelp = -3,     // a wait has ended because the caller is to run work itself
    kNoThread = -4,    // ENOMEM, for want of a thread
    kNoStack = -5,     // ENOMEM, for want of stack
    kWrongKind = -6,   // EINVAL, for mixing classic and new jobs in a group
};

} // namespace thrmgr
