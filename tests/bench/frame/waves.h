// The usual shape of a trial: one wave that does not count, then waves until the time is up.
#pragma once

#include "trial.h"

namespace bench {

inline Sample time_waves(double scale, const std::function<void(Meter &)> &wave) {
    Meter warm_up;
    Meter meter;
    wave(warm_up);
    repeat_for(scale, [&] { wave(meter); });
    return meter.per_job();
}

} // namespace bench
