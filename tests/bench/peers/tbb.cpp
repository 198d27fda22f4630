// oneTBB: enqueue into an arena, its call for work that nobody waits on. No slot is reserved for
// the producer, and the process-wide limit, which otherwise stops at the CPU count, is raised so
// that the arena gets all its threads.
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include "adapter.h"

namespace bench {
namespace {

class Tbb {
public:
    explicit Tbb(const pool_spec &spec)
        : job_(spec.job),
          limit_(tbb::global_control::max_allowed_parallelism,
                 static_cast<size_t>(spec.threads) + 1),
          arena_(spec.threads, 0) {
        arena_.initialize();
    }

    void push(int /*producer*/, void *id) {
        arena_.enqueue([job = job_, id] { job(id); });
    }

private:
    void (*job_)(void *);
    tbb::global_control limit_;
    tbb::task_arena arena_;
};

} // namespace

const Peer kTbb = peer_of<Tbb>("tbb");

} // namespace bench
