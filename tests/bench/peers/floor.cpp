// Not a pool: one thread that spins for ever on one word, which holds the only job. No pool can
// start a job on another core sooner, so it shows what the machine and the clock cost.
#include <atomic>
#include <thread>

#include "adapter.h"

namespace bench {
namespace {

class Floor {
public:
    explicit Floor(const pool_spec &spec)
        : worker_([this, job = spec.job](const std::stop_token &stop) {
              for (void *last = nullptr; !stop.stop_requested();) {
                  void *id = slot_.load(std::memory_order_acquire);
                  if (id != last) job(last = id);
              }
          }) {}

    // The job before must have started.
    void push(int /*producer*/, void *id) { slot_.store(id, std::memory_order_release); }

private:
    alignas(128) std::atomic<void *> slot_{nullptr};
    alignas(128) std::jthread worker_;
};

} // namespace

std::unique_ptr<Pool> make_floor(const pool_spec &spec) {
    return Adapter<Floor, false>::make(spec);
}

} // namespace bench
