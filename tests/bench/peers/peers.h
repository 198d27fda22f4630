// The other pools. Each has a file of its own, which alone includes its headers.
#pragma once

#include "../load/pool.h"

namespace bench {

struct Peer {
    const char *name;
    PoolMaker unbounded; // as it is
    PoolMaker bounded;   // behind a semaphore
};

extern const Peer kApr, kAsio, kGlib, kLibuv, kMoodycamel, kTbb;

std::unique_ptr<Pool> make_textbook(const pool_spec &spec);
std::unique_ptr<Pool> make_floor(const pool_spec &spec);

} // namespace bench
