#include <algorithm>

#include "api/boundary.hpp"
#include "job/job_scope.hpp"
#include "pool/group_wait.hpp"
#include "pool/registry.hpp"
#include "stats/clamd_format.hpp"
#include "sys/hooks.hpp"
#include "sys/output.hpp"

using namespace thrmgr;
using namespace thrmgr::api;

namespace {

// The classic calls say why they failed in errno.
bool succeeded(int result) {
    if (result != 0) errno = result;
    return result == 0;
}

[[gnu::always_inline]] inline int dispatch(const char *call, threadpool_t *pool, jobgroup_t *group,
                                           void *data, thrmgr_lane_t lane) {
    if (pool == nullptr) return invalid(call, "pool is NULL");
    const thrmgr_job_t job{
        unwrap(pool).settings.config.handler, data, nullptr, nullptr, group, lane, 0};
    if (job.run == nullptr) return invalid(call, "the pool has no handler");
    return result_of(call, submit(unwrap(pool), job, THRMGR_FOREVER, true));
}

int create(const char *call, int max_threads, int idle_timeout, int max_queue, thrmgr_fn handler,
           Pool *&pool) {
    if (max_threads < 1) return invalid(call, "max_threads is below 1");
    if (max_queue < 1) return invalid(call, "max_queue is below 1");
    if (handler == nullptr) return invalid(call, "handler is NULL");
    thrmgr_config_t config = THRMGR_CONFIG_INIT;
    config.max_threads = std::min(max_threads, THRMGR_THREADS_LIMIT);
    config.queue_max = std::min(max_queue, THRMGR_QUEUE_LIMIT);
    config.handler = handler;
    Settings settings(config, sys::ThreadSettings::of_this_thread());
    settings.idle_timeout = std::max(0, idle_timeout) * sys::kSecond;
    return result_of(call, Pool::create(std::move(settings), pool));
}

int write_report(int fd, char terminator) {
    sys::Text text = clamd_report();
    text.add(terminator);
    if (text.failed()) return ENOMEM;
    const std::string_view report = text.view();
    if (const int error = install_fork_handlers()) return error;
    if (const sys::HookCall hooks; hooks->write != nullptr) {
        errno = 0;
        if (hooks->write(hooks->context, fd, report.data(), report.size()) == 0) return 0;
        return errno != 0 ? errno : EIO;
    }
    return sys::write_all(fd, report, sys::Deadline(THRMGR_WRITE_TIMEOUT_MS));
}

} // namespace

threadpool_t *thrmgr_new(int max_threads, int idle_timeout, int max_queue,
                         void (*handler)(void *)) {
    Pool *pool = nullptr;
    succeeded(create(__func__, max_threads, idle_timeout, max_queue, handler, pool));
    return wrap(pool);
}

int thrmgr_dispatch(threadpool_t *pool, void *user_data) {
    return succeeded(dispatch(__func__, pool, nullptr, user_data, THRMGR_SINGLE)) ? 1 : 0;
}

int thrmgr_group_dispatch(threadpool_t *pool, jobgroup_t *group, void *user_data, int bulk) {
    return succeeded(
               dispatch(__func__, pool, group, user_data, bulk != 0 ? THRMGR_BULK : THRMGR_SINGLE))
               ? 1
               : 0;
}

int thrmgr_group_finished(jobgroup_t *group, enum thrmgr_exit exitc) {
    if (group == nullptr) return 1;
    Group *reported = &unwrap(group);
    if (!succeeded(reported->is_stale() ? ESTALE : 0)) return 0;

    RunningJob *job = ThreadContext::self().current_job();
    const bool own_job = job != nullptr && job->group == reported;
    if (own_job && reported->kind() == Group::Kind::classic) job->group = nullptr;
    return reported->report(raw_value(exitc), own_job) ? 1 : 0;
}

void thrmgr_group_waitforall(jobgroup_t *group, unsigned *ok, unsigned *error, unsigned *total) {
    Group::Outcomes outcomes;
    int result = 0;
    if (group != nullptr) {
        const bool stale = unwrap(group).is_stale();
        result = stale ? ESTALE : wait_for_group_regardless(unwrap(group));
        if (!stale) outcomes = unwrap(group).outcomes();
        thrmgr_group_release(group);
    }
    if (sys::host_should_exit()) ++outcomes.error;
    if (!succeeded(result)) ++outcomes.error;
    if (ok != nullptr) *ok = outcomes.ok;
    if (error != nullptr) *error = outcomes.error;
    if (total != nullptr) *total = outcomes.total;
}

void thrmgr_wait_for_threads(threadpool_t *pool) { succeeded(thrmgr_drain(pool, THRMGR_FOREVER)); }

void thrmgr_setactivetask(const char *filename, const char *command) {
    JobScope::set_task(filename, command);
}

void thrmgr_setactiveengine(const struct cl_engine *engine) { JobScope::set_engine(engine); }

int thrmgr_printstats(int fd, char term) {
    return succeeded(result_of(__func__, write_report(fd, term))) ? 0 : -1;
}
