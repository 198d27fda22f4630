#include "events/timer.hpp"

#include "api/strand.hpp"

using namespace thrmgr;
using namespace thrmgr::api;

namespace {

Timer &unwrap(thrmgr_timer_t *timer) { return *reinterpret_cast<Timer *>(timer); }

const char *fault_in_times(int delay_ms, int period_ms) {
    if (delay_ms < -1) return "delay_ms is below -1";
    return period_ms < 0 ? "period_ms is negative" : nullptr;
}

} // namespace

int thrmgr_timer_create(thrmgr_strand_t *strand, int delay_ms, int period_ms, thrmgr_fn run,
                        void *arg, thrmgr_timer_t **timer) {
    if (timer == nullptr) return invalid(__func__, "timer is NULL");
    *timer = nullptr;
    if (const int error = check_strand(__func__, strand)) return error;
    if (run == nullptr) return invalid(__func__, "run is NULL");
    if (const char *fault = fault_in_times(delay_ms, period_ms)) return invalid(__func__, fault);
    return result_of_new_source(
        __func__, Timer::create(unwrap(strand), delay_ms, period_ms, run, arg, *timer));
}

int thrmgr_timer_set(thrmgr_timer_t *timer, int delay_ms, int period_ms) {
    if (timer == nullptr) return invalid(__func__, "timer is NULL");
    if (const char *fault = fault_in_times(delay_ms, period_ms)) return invalid(__func__, fault);
    return unwrap(timer).set(delay_ms, period_ms);
}

int thrmgr_timer_destroy(thrmgr_timer_t *timer) {
    return timer != nullptr ? unwrap(timer).destroy() : 0;
}
