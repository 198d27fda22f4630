#include "workers/settings.hpp"

#include <algorithm>

#include "sys/cpus.hpp"

namespace thrmgr {

namespace {
constexpr int kDefaultQueueMax = 1024;
constexpr int kDefaultIdleTimeoutMs = 30'000;
} // namespace

Settings::Settings(const thrmgr_config_t &given, const sys::ThreadSettings &threads)
    : config(given),
      name(sys::Text::of(given.name != nullptr && *given.name != '\0' ? given.name : "thrmgr")),
      idle_timeout(given.idle_timeout_ms < 0    ? sys::kNever
                   : given.idle_timeout_ms == 0 ? kDefaultIdleTimeoutMs * sys::kMillisecond
                                                : given.idle_timeout_ms * sys::kMillisecond),
      thread(threads),
      out_of_memory(name.failed()) {
    config.name = nullptr;
    if (config.max_threads == 0) {
        const std::optional<int> cpus = usable_cpus(thread);
        if (!cpus) out_of_memory = true;
        config.max_threads = std::max(cpus.value_or(1), config.min_threads);
    }
    if (config.queue_max == 0)
        config.queue_max = std::max(kDefaultQueueMax, 2 * config.max_threads);
}

std::optional<int> usable_cpus(const sys::ThreadSettings &threads) {
    const std::optional<int> quota = sys::cgroup_cpu_limit("");
    if (!quota) return std::nullopt;
    return *quota != 0 ? std::min(*quota, threads.cpu_count()) : threads.cpu_count();
}

} // namespace thrmgr
