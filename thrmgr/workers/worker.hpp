// The record of one worker thread.
#pragma once

#include "job/thread_context.hpp"
#include "queue/local_queue.hpp"
#include "sys/thread_settings.hpp"

namespace thrmgr {

// Its thread has a reference, and so has whoever is about to signal it with no lock held.
struct alignas(sys::kApart) Worker final : WorkerContext, sys::RefCounted {
    explicit Worker(PoolIdentity &owner) : pool(owner) {}

    // Null unless the calling thread is a worker of that pool.
    static Worker *of(const PoolIdentity &pool) {
        const ThreadContext &thread = ThreadContext::self();
        return thread.works_for(pool) ? static_cast<Worker *>(thread.worker) : nullptr;
    }

    PoolIdentity &pool; // its thread has a reference to it
    LocalQueue local_queue;

    // Its own thread's.
    RunningJob job;            // the outermost
    int caller_runs_depth = 0; // of jobs that it runs because the pool is full

    // The worker set writes it while the thread is asleep or has yet to run; else its own thread's.
    bool is_searching = false;
    sys::ThreadId sibling = 0; // an older worker, if there was one when it was made

    // Guarded by the worker set's mutex.
    sys::Links<Worker> links;
    sys::Links<Worker> idle_links;
    sys::CondVar wakeup;
    sys::Thread thread;
    sys::ThreadId id = 0; // once it has started
    bool is_idle = false;
    bool is_starting = true;
};

} // namespace thrmgr
