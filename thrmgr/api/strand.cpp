#include "api/strand.hpp"

using namespace thrmgr;
using namespace thrmgr::api;

namespace {

constexpr int kDefaultQuantum = 5;
constexpr int kDefaultQueueMax = 1024;

bool is_usable(thrmgr_strand_t *strand) { return strand != nullptr && !unwrap(strand).is_stale(); }

} // namespace

int thrmgr_strand_create(threadpool_t *pool, const thrmgr_strand_config_t *config,
                         thrmgr_strand_t **strand) {
    if (strand == nullptr) return invalid(__func__, "strand is NULL");
    *strand = nullptr;
    if (pool == nullptr) return invalid(__func__, "pool is NULL");
    thrmgr_strand_config_t given;
    if (const int error = read_sized(__func__, config, given)) return error;
    if (given.quantum < 0) return invalid(__func__, "quantum is negative");
    if (given.queue_max < 0 || given.queue_max > THRMGR_QUEUE_LIMIT)
        return invalid(__func__, "queue_max is not within 0 to 2^24");
    if (given.quantum == 0) given.quantum = kDefaultQuantum;
    if (given.queue_max == 0) given.queue_max = kDefaultQueueMax;
    Strand *created = nullptr;
    const int result = Strand::create(unwrap(pool), given, created);
    *strand = reinterpret_cast<thrmgr_strand_t *>(created);
    return result_of(__func__, result);
}

int thrmgr_strand_submit(thrmgr_strand_t *strand, const thrmgr_job_t *event, int timeout_ms) {
    if (const int error = check_strand(__func__, strand)) return error;
    if (event == nullptr) return invalid(__func__, "event is NULL");
    if (const char *fault = fault_in(*event)) return invalid(__func__, fault);
    if (event->group != nullptr) return invalid(__func__, "an event cannot have a group");
    return result_of(__func__, unwrap(strand).submit(*event, sys::Deadline(timeout_ms)));
}

size_t thrmgr_strand_purge(thrmgr_strand_t *strand, thrmgr_fn run, void *arg) {
    return is_usable(strand) ? unwrap(strand).purge(run, arg) : 0;
}

int thrmgr_strand_on_shutdown(thrmgr_strand_t *strand, thrmgr_fn run, void *arg) {
    if (const int error = check_strand(__func__, strand)) return error;
    if (run == nullptr) return invalid(__func__, "run is NULL");
    return result_of(__func__, unwrap(strand).on_shutdown(run, arg));
}

void thrmgr_strand_shutdown(thrmgr_strand_t *strand) {
    if (is_usable(strand)) unwrap(strand).shut_down();
}

void thrmgr_strand_retain(thrmgr_strand_t *strand) {
    if (is_usable(strand)) unwrap(strand).add_handle();
}

void thrmgr_strand_release(thrmgr_strand_t *strand) {
    if (is_usable(strand)) unwrap(strand).drop_handle();
}
