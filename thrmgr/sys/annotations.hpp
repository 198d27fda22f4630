// Lock annotations, which Clang's thread-safety analysis checks.
#pragma once

#ifdef __clang__
#define THRMGR_ANNOTATE(what) __attribute__((what))
#else
#define THRMGR_ANNOTATE(what)
#endif

#define LOCKABLE THRMGR_ANNOTATE(capability("mutex"))
#define SCOPED_LOCKABLE THRMGR_ANNOTATE(scoped_lockable)
#define GUARDED_BY(lock) THRMGR_ANNOTATE(guarded_by(lock))
#define REQUIRES(...) THRMGR_ANNOTATE(requires_capability(__VA_ARGS__))
#define ACQUIRE(...) THRMGR_ANNOTATE(acquire_capability(__VA_ARGS__))
#define RELEASE(...) THRMGR_ANNOTATE(release_capability(__VA_ARGS__))
// For the child of a fork, which has one thread and may find locks held by others; and for code
// that holds a lock under another name, which the analysis cannot follow.
#define UNCHECKED_LOCKING THRMGR_ANNOTATE(no_thread_safety_analysis)
