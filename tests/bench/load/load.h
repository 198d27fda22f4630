// Drives any pool with a load, the same way for every contender.
//
// Untimed, a trial first has all the pool's threads meet inside jobs, which proves that they
// exist, and sends one short wave. It then times whole waves, each from its first submit until its
// last job has run, until the trial's time is up. Waves are equally long for all contenders, so a
// faster one runs more of them.
#pragma once

#include "../frame/trial.h"
#include "machine.h"
#include "pool.h"
#include "work.h"

namespace bench {

enum class Pace {
    kFlood,    // as fast as the pool accepts
    kLockstep, // each job once the one before has started
    kSpaced,   // a sleep of `gap_ns` before each job
    kBursts,   // floods, with an untimed sleep of `gap_ns` before each wave
};

struct Load {
    pool_spec pool{};
    uint64_t jobs = 200'000; // per wave, at scale 1
    uint64_t least_jobs = 1; // per wave, at any scale
    Work work{};
    Pace pace = Pace::kFlood;
    int64_t gap_ns = 0;
    bool stamped = false;    // measure each job from submit to start; kLockstep needs it
    bool bulk_flood = false; // one more producer keeps the bulk lane full throughout
    Machine machine = Machine::kWhole;
    double Sample::*figure = &Sample::value; // which measurement is the row's figure
};

pool_spec sized(int producers, int threads, int queue_max);
std::string describe(const pool_spec &spec);

Sample drive(const Load &load, PoolMaker make, double scale);

} // namespace bench
