#include "stats/clamd_format.hpp"

#include <algorithm>
#include <array>

#include "stats/number.hpp"
#include "stats/snapshot.hpp"
#include "sys/escape.hpp"

namespace thrmgr {

namespace {

using std::to_string;

// With the age between them, these keep a worker's line within 1,000 bytes.
constexpr std::size_t kCommandWidth = 200;
constexpr std::size_t kFileWidth = 770;

std::string seconds(Nanos time) { return fixed(static_cast<double>(time) / sys::kSecond, 6); }

std::string mebibytes(std::size_t bytes) {
    return fixed(static_cast<double>(bytes) / (1U << 20U), 3) + 'M';
}

// clamdtop ends the command at its first space, and a person takes IDLE for a worker at rest.
std::string_view command_word(const WorkerSnapshot &worker, std::span<char> room) {
    if (!worker.busy) return "IDLE";
    const std::string_view word = sys::escape(worker.command, room);
    std::ranges::replace(room.first(word.size()), ' ', '_');
    if (word == "IDLE") return "IDLE_";
    return word.empty() ? "N/A" : word;
}

std::string queue_line(const PoolSnapshot &pool) {
    std::string line =
        "QUEUE: " + to_string(pool.stats.queued_single + pool.stats.queued_bulk) + " items";
    for (const thrmgr_lane_t lane : {THRMGR_BULK, THRMGR_SINGLE}) {
        const LaneWaits &waits = pool.waits[lane];
        if (waits.count == 0) continue;
        line += " min_wait: " + seconds(waits.least) + " max_wait: " + seconds(waits.most) +
                " avg_wait: " + seconds(waits.mean);
    }
    return line + '\n';
}

std::string worker_line(const WorkerSnapshot &worker) {
    std::array<char, kCommandWidth> command{};
    std::array<char, kFileWidth> file{};
    return '\t' + std::string(command_word(worker, command)) + ' ' + seconds(worker.age) + ' ' +
           std::string(sys::escape_end(worker.file, file)) + '\n';
}

std::string pool_block(const PoolSnapshot &pool, bool primary) {
    const auto idle = std::ranges::count(pool.workers, false, &WorkerSnapshot::busy);
    const Nanos timeout = pool.idle_timeout == sys::kNever
                              ? -1
                              : (pool.idle_timeout + sys::kSecond - 1) / sys::kSecond;
    std::string block = std::string("STATE: ") + (pool.closed ? "EXIT " : "VALID ") +
                        (primary ? "PRIMARY\n" : "\n");
    block += "THREADS: live " + to_string(pool.workers.size()) + "  idle " + to_string(idle) +
             " max " + to_string(pool.stats.max_threads) + " idle-timeout " + to_string(timeout) +
             '\n';
    block += queue_line(pool);
    for (const WorkerSnapshot &worker : pool.workers) block += worker_line(worker);
    return block + '\n';
}

} // namespace

std::string clamd_report() {
    const std::vector<PoolSnapshot> pools = snapshot_pools(Detail::workers);
    const PoolSnapshot *primary = pools.empty() ? nullptr : &pools.back();
    for (const PoolSnapshot &pool : pools) primary = pool.has_handler ? &pool : primary;

    std::string report = "POOLS: " + to_string(pools.size()) + "\n\n";
    for (const PoolSnapshot &pool : pools) report += pool_block(pool, &pool == primary);

    const EngineMemory memory = measure_engines();
    return report + "MEMSTATS: heap N/A mmap N/A used N/A free N/A releasable N/A pools " +
           to_string(memory.engines) + " pools_used " + mebibytes(memory.used) + " pools_total " +
           mebibytes(memory.total) + "\nEND";
}

} // namespace thrmgr
