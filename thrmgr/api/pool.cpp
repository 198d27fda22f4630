#include "api/boundary.hpp"
#include "pool/default_pool.hpp"

using namespace thrmgr;
using namespace thrmgr::api;

namespace {

const char *fault_in_threads(int min_threads, int max_threads) {
    if (max_threads < 0 || max_threads > THRMGR_THREADS_LIMIT)
        return "max_threads is not within 0 to 32768";
    if (min_threads < 0 || min_threads > THRMGR_THREADS_LIMIT)
        return "min_threads is not within 0 to 32768";
    if (max_threads != 0 && min_threads > max_threads) return "min_threads is above max_threads";
    return nullptr;
}

const char *fault_in_config(const thrmgr_config_t &config) {
    if (config.queue_max < 0 || config.queue_max > THRMGR_QUEUE_LIMIT)
        return "queue_max is not within 0 to 2^24";
    if (config.idle_timeout_ms < -1) return "idle_timeout_ms is below -1";
    return fault_in_threads(config.min_threads, config.max_threads);
}

[[gnu::always_inline]] inline int submit_one(const char *call, threadpool_t *pool,
                                             const thrmgr_job_t &job, int timeout_ms) {
    if (pool == nullptr) return invalid(call, "pool is NULL");
    if (const char *fault = fault_in(job)) return invalid(call, fault);
    return result_of(call, submit(unwrap(pool), job, timeout_ms));
}

// The well-formed jobs at the front that can go in under one lock. The look ahead is short, so that
// a long batch is read once however little room there is.
std::span<const thrmgr_job_t> leading_run(std::span<const thrmgr_job_t> jobs) {
    constexpr std::size_t kLongestRun = 64;
    std::size_t length = 0;
    while (length < std::min(jobs.size(), kLongestRun) && fault_in(jobs[length]) == nullptr &&
           jobs[length].lane == jobs[0].lane && jobs[length].group == jobs[0].group) {
        ++length;
    }
    return jobs.first(length);
}

} // namespace

int thrmgr_create(const thrmgr_config_t *config, threadpool_t **pool) {
    if (pool == nullptr) return invalid(__func__, "pool is NULL");
    *pool = nullptr;
    thrmgr_config_t given;
    if (const int error = read_sized(__func__, config, given)) return error;
    if (const char *fault = fault_in_config(given)) return invalid(__func__, fault);
    Pool *created = nullptr;
    const int result =
        Pool::create(Settings(given, sys::ThreadSettings::of_this_thread()), created);
    *pool = wrap(created);
    return result_of(__func__, result);
}

threadpool_t *thrmgr_default() {
    Pool *pool = default_pool();
    if (pool == nullptr) errno = explain(__func__, ENOMEM);
    return wrap(pool);
}

int thrmgr_run(threadpool_t *pool, thrmgr_fn run, void *arg) {
    return submit_one(__func__, pool, {run, arg, nullptr, nullptr, nullptr, THRMGR_SINGLE, 0},
                      THRMGR_FOREVER);
}

int thrmgr_submit(threadpool_t *pool, const thrmgr_job_t *job, int timeout_ms) {
    if (job == nullptr) return invalid(__func__, "job is NULL");
    return submit_one(__func__, pool, *job, timeout_ms);
}

int thrmgr_submit_batch(threadpool_t *pool, const thrmgr_job_t *jobs, size_t count, int timeout_ms,
                        size_t *accepted) {
    size_t unwanted = 0;
    size_t &done = accepted != nullptr ? *accepted : unwanted;
    done = 0;
    if (pool == nullptr) return invalid(__func__, "pool is NULL");
    if (jobs == nullptr && count != 0) return invalid(__func__, "jobs is NULL");
    // Between two runs this thread is a blocked producer too, as far as a destroy can tell.
    const Pool::Visit visit(unwrap(pool));
    sys::Deadline deadline(timeout_ms);
    while (done < count) {
        std::span<const thrmgr_job_t> run = leading_run({jobs + done, count - done});
        if (run.empty()) return invalid(__func__, fault_in(jobs[done]));
        const size_t end = done + run.size();
        for (; done < end; done = end - run.size()) {
            if (const int error = unwrap(pool).submit(run, false, deadline))
                return explain(__func__, error);
        }
    }
    return 0;
}

int thrmgr_drain(threadpool_t *pool, int timeout_ms) {
    if (pool == nullptr) return invalid(__func__, "pool is NULL");
    return unwrap(pool).drain(sys::Deadline(timeout_ms));
}

int thrmgr_resize(threadpool_t *pool, int min_threads, int max_threads) {
    if (pool == nullptr) return invalid(__func__, "pool is NULL");
    if (const char *fault = fault_in_threads(min_threads, max_threads))
        return invalid(__func__, fault);
    Pool &target = unwrap(pool);
    if (max_threads == 0) {
        const std::optional<int> cpus = usable_cpus(target.settings.thread);
        if (!cpus) return explain(__func__, ENOMEM);
        max_threads = std::max(*cpus, min_threads);
    }
    return result_of(__func__, target.resize(min_threads, max_threads));
}

int thrmgr_close(threadpool_t *pool, thrmgr_close_t mode) {
    if (pool == nullptr) return invalid(__func__, "pool is NULL");
    if (!is_either(mode, THRMGR_FINISH, THRMGR_DISCARD))
        return invalid(__func__, "mode is unknown");
    if (!is_default_pool(unwrap(pool))) unwrap(pool).close(mode);
    return 0;
}

void thrmgr_destroy(threadpool_t *pool) {
    if (pool != nullptr && !is_default_pool(unwrap(pool))) unwrap(pool).destroy();
}

int thrmgr_cancelled() { return ThreadContext::self().is_cancelled() ? 1 : 0; }
