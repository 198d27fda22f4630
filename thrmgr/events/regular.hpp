// A regular job: a timer with a strand of its own, whose shutdown handler is `on_stop`.
#pragma once

#include <thrmgr/regular.h>

#include "events/timer.hpp"

namespace thrmgr {

class Regular final : public Timer {
public:
    // `created` is set before the first callback. If the result is not 0 there is no callback.
    static int start(Pool &pool, const thrmgr_regular_config_t &config, thrmgr_regular_t *&created);

    void wake();
    // Frees the job. Returns 0 or EDEADLK.
    int stop();

private:
    Regular(Strand &strand, const thrmgr_regular_config_t &config);

    int begin();
    void dispatch() override;
    void on_end() override;
    static void finish(void *regular);
    bool ensure_started();

    const thrmgr_fn on_start_;
    const thrmgr_fn on_stop_;
    const int period_ms_;
    OwnNode handler_;
    // Taken by the first callback, or by a start that fails: whichever comes first decides whether
    // the job was accepted.
    Atomic<bool> decided_{false};
    bool started_ = false; // the strand's own
};

} // namespace thrmgr
