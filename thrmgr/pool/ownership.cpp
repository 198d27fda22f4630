// The ends of the pool's counted objects. They stand apart from their callers because the static
// analyser cannot count owners, and would take each release that it can see for the last.
//
// Each release is acquired by the last one, so every use comes before the free.
#include "pool/pool.hpp"

namespace thrmgr {

void Pool::release() {
    if (references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
}

void Worker::release() {
    if (owners_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
}

} // namespace thrmgr
