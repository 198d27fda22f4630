#include "pool/settings.hpp"

#include <algorithm>

#include "sys/cpus.hpp"

namespace thrmgr {

namespace {
constexpr int kDefaultQueueMax = 1024;
constexpr int kDefaultIdleTimeoutMs = 30'000;
} // namespace

Settings::Settings(const thrmgr_config_t &given, const sys::ThreadSettings &threads)
    : config(given),
      name(given.name != nullptr && *given.name != '\0' ? given.name : "thrmgr"),
      idle_timeout(given.idle_timeout_ms < 0    ? sys::kNever
                   : given.idle_timeout_ms == 0 ? kDefaultIdleTimeoutMs * sys::kMillisecond
                                                : given.idle_timeout_ms * sys::kMillisecond),
      thread(threads) {
    config.name = nullptr;
    if (config.max_threads == 0) config.max_threads = std::max(usable_cpus(), config.min_threads);
    if (config.queue_max == 0)
        config.queue_max = std::max(kDefaultQueueMax, 2 * config.max_threads);
}

int Settings::usable_cpus() const {
    const int quota = sys::cgroup_cpu_limit("");
    return quota != 0 ? std::min(quota, thread.cpu_count()) : thread.cpu_count();
}

} // namespace thrmgr
